use packjit::{Datatype, Error};

use crate::parse;

#[test]
fn text_as_people_write_it_means_the_same() {
    let clean = parse("vector(1000, 1, -16, long_long)");
    for text in [
        "MPI_Type_vector(1000,1,-16,MPI_LONG_LONG_INT);",
        "\u{feff}# a column\r\nVECTOR (\r\n\t1_000, # rows\r\n\t+1,\r\n\t-0x10,\r\n\tLong_Long,\r\n)\r\n",
        "# saved on an old Mac\rvector(1000, 1, -16, long_long) # no newline",
        "vector(1000,\u{a0}1,\u{202f}\u{2212}16,\u{200b} long_long)",
        "let Cell = long_long; let column = vector(1000, 1, \u{2013}16, cell); COLUMN",
        "let count = int; let count = long_long; vector(1000, 1, -16, count)",
    ] {
        assert_eq!(parse(text), clean, "{text}");
    }
    assert_eq!(
        parse("MPI_Type_create_darray(2, 1, [4, 4,], [MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC], [MPI_DISTRIBUTE_DFLT_DARG, 2], [2, 1], MPI_ORDER_FORTRAN, MPI_2INT)").to_string(),
        "darray(2, 1, [4, 4], [block, cyclic], [default, 2], [2, 1], fortran, 2int)"
    );
}

#[test]
fn errors_name_the_cause_and_the_place() {
    for (text, line, column, message) in [
        ("", 1, 1, "expected a type, found the end of the text"),
        ("vector(4, 1, 2, dobule)", 1, 17, "found `dobule`, which is not the name of one"),
        ("vektor(4, 1, 2, int)", 1, 1, "found `vektor`; there are dup, contiguous, vector"),
        ("vector(4, 1, int)", 1, 14, "for stride, found `int`; write vector(count, length, stride, type)"),
        ("vector", 1, 7, "expected `(`"),
        ("contiguous(1e6, int)", 1, 12, "found `1e6`"),
        ("contiguous(1.5, int)", 1, 12, "found `1.5`"),
        ("contiguous(2*3, int)", 1, 13, "expected `,`, found `*`"),
        ("contiguous(2\u{ff0c}int)", 1, 13, "(U+FF0C)"),
        ("contiguous(2, int\n\n", 1, 18, "expected `)`, found the end"),
        ("indexed(2, [1, 1], [0, 2], int)", 1, 9, "expected `[` to start the list of lengths"),
        ("indexed([1 1], [0, 2], int)", 1, 12, "expected `,` or `]`"),
        ("resized(int, 0, 8)", 1, 9, "write resized(lb, extent, type)"),
        ("subarray([4], [2], [0], f, int)", 1, 25, "expected `c` or `fortran`"),
        ("int int", 1, 5, "expected nothing after the type"),
        ("let = int; int", 1, 5, "a name after `let`"),
        ("dup(\r\n\r\n  contiguous(-1, int))", 3, 3, "in contiguous, count must be at least 0, but is -1"),
    ] {
        let Err(Error::Notation(error)) = Datatype::parse(text) else { panic!("{text} was accepted") };
        assert_eq!((error.line(), error.column()), (line, column), "{error}");
        assert!(error.message().contains(message), "{error}");
    }
}

#[test]
fn an_error_shows_a_short_and_harmless_piece_of_the_line() {
    let shown = Datatype::parse("dup(\n\tdup(\u{1b}[2J))").unwrap_err().to_string();
    assert!(shown.ends_with("\n   dup(\u{fffd}[2J))\n       ^"), "{shown}");

    let entries = "1,".repeat(10_000);
    let shown = Datatype::parse(&format!("indexed([{entries}x,{entries}")).unwrap_err().to_string();
    let lines: Vec<&str> = shown.lines().collect();
    assert!(shown.len() < 400 && lines[1].find('x') == lines[2].find('^'), "{shown}");
}

#[test]
fn only_large_shared_children_print_as_let() {
    for text in [
        "let t1 = indexed([1, 2, 3, 4], [0, 2, 6, 12], int); struct([1, 1], [0, 64], [t1, dup(t1)])",
        "struct([1, 1], [0, 64], [contiguous(2, int), contiguous(2, int)])",
    ] {
        assert_eq!(parse(text).to_string(), text);
    }
    assert!(
        !parse("let a = contiguous(2, int); struct([1, 1], [0, 64], [a, a])").to_string().contains("let")
    );
}

#[test]
fn the_names_of_other_languages_get_a_suggestion() {
    for (word, meant) in
        [("f64", "double"), ("Float64", "double"), ("f32", "float"), ("int32", "int32_t"), ("u8", "uint8_t")]
    {
        let message = Datatype::parse(&format!("contiguous(2, {word})")).unwrap_err().to_string();
        assert!(message.contains(&format!("did you mean `{meant}`?")), "{message}");
    }
    assert!(!Datatype::parse("i7").unwrap_err().to_string().contains("did you mean"));
}
