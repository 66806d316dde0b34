//! The derive macros of [packjit](https://docs.rs/packjit). Use them through its `derive` feature.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DataEnum, DeriveInput, Error, Fields, Ident, Member, Meta, Result, Token, Type};

/// Gives a struct the datatype of its fields, at their real offsets and in the order of their
/// declaration. The struct can have any `repr` and any generics.
///
/// A field marked `#[packjit(skip)]` is left out, and may have any type. An enum without fields packs
/// as the integer that its `repr` names.
///
/// ```
/// use packjit::Pack;
///
/// #[derive(Pack)]
/// struct Sample {
///     valid: bool,
///     values: [f32; 3],
///     #[packjit(skip)]
///     label: String,
/// }
///
/// assert_eq!(Sample::datatype()?.size(), 13);
/// # Ok::<(), packjit::Error>(())
/// ```
///
/// The datatype is checked against the size of the Rust type, and an enum must name only one integer:
///
/// ```
/// use packjit::{Error, Pack};
///
/// #[derive(Pack)]
/// #[allow(conflicting_repr_hints)]
/// #[repr(u64, u8)]
/// enum Flag {
///     Set,
/// }
///
/// assert!(matches!(Flag::datatype(), Err(Error::WrongRustLayout { .. })));
/// ```
#[proc_macro_derive(Pack, attributes(packjit))]
pub fn derive_pack(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    pack(&syn::parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Lets a struct that derives [`Pack`] be filled from unchecked bytes. Each field that is not skipped
/// must allow that too. Skipped fields keep their values.
///
/// Anyone can then set the fields to anything, so do not derive it where they uphold an invariant.
///
/// ```
/// use packjit::{Pack, SlicePacker, Unpack};
///
/// #[derive(Pack, Unpack, Debug, PartialEq)]
/// struct Cell(u8, #[packjit(skip)] bool);
///
/// let mut cells = [Cell(0, true)];
/// SlicePacker::new()?.unpack(&[7u8], &mut cells)?;
/// assert_eq!(cells, [Cell(7, true)]);
/// # Ok::<(), packjit::Error>(())
/// ```
#[proc_macro_derive(Unpack, attributes(packjit))]
pub fn derive_unpack(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    unpack(&syn::parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn pack(input: &DeriveInput) -> Result<TokenStream> {
    refuse_attribute(&input.attrs)?;
    let (fields, body) = match &input.data {
        Data::Struct(data) => {
            let fields = packed_fields(&data.fields)?;
            let entries = fields.iter().map(|(member, field)| {
                quote!((::core::mem::offset_of!(Self, #member), <#field as ::packjit::Pack>::datatype()?))
            });
            let body = quote!(::packjit::__fields::<Self>(&[#(#entries),*]));
            (fields, body)
        }
        Data::Enum(data) => {
            let integers = discriminant_types(input, data)?;
            let datatypes = quote!(#(<::core::primitive::#integers as ::packjit::Pack>::datatype()?),*);
            (Vec::new(), quote!(::packjit::__discriminant::<Self>(&[#datatypes])))
        }
        Data::Union(data) => {
            let advice =
                "a union cannot be packed, as its bytes may be uninitialised: pack one of its fields";
            return Err(Error::new(data.union_token.span, advice));
        }
    };
    let datatype = quote! {
        fn datatype() -> ::packjit::Result<::packjit::Datatype> {
            #body
        }
    };
    Ok(implement(input, "Pack", &fields, &datatype))
}

fn unpack(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        let advice = "only a struct can be filled from unchecked bytes: receive an integer and convert it";
        return Err(Error::new(input.ident.span(), advice));
    };
    Ok(implement(input, "Unpack", &packed_fields(&data.fields)?, &TokenStream::new()))
}

/// The `unsafe impl` holds because it requires the same trait of every field that is packed.
fn implement(input: &DeriveInput, name: &str, fields: &[(Member, &Type)], body: &TokenStream) -> TokenStream {
    let (parameters, arguments, clause) = input.generics.split_for_impl();
    let given = clause.iter().flat_map(|clause| &clause.predicates);
    let required = fields.iter().map(|(_, field)| {
        let name = Ident::new(name, field.span());
        quote_spanned!(field.span()=> #field: ::packjit::#name)
    });
    let (name, implementor) = (quote::format_ident!("{name}"), &input.ident);
    quote! {
        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        unsafe impl #parameters ::packjit::#name for #implementor #arguments
        where
            #(#given,)*
            #(#required,)*
        {
            #body
        }
    }
}

fn packed_fields(fields: &Fields) -> Result<Vec<(Member, &Type)>> {
    let mut packed = Vec::new();
    for (member, field) in fields.members().zip(fields) {
        let mut is_skipped = false;
        for attribute in named("packjit", &field.attrs) {
            attribute.parse_nested_meta(|option| {
                is_skipped = option.path.is_ident("skip");
                if is_skipped { Ok(()) } else { Err(option.error("the only option is `#[packjit(skip)]`")) }
            })?;
        }
        packed.extend((!is_skipped).then_some((member, &field.ty)));
    }
    Ok(packed)
}

/// Every integer that the `repr`s name. The lint against naming two can be switched off.
fn discriminant_types(input: &DeriveInput, data: &DataEnum) -> Result<Vec<Ident>> {
    const INTEGERS: [&str; 11] =
        ["u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];
    for variant in &data.variants {
        refuse_attribute(&variant.attrs)?;
        if !variant.fields.is_empty() {
            let advice = "an enum with fields has no one layout to pack: use a struct with a tag";
            return Err(Error::new(variant.ident.span(), advice));
        }
    }
    let mut integers = Vec::new();
    for attribute in named("repr", &input.attrs) {
        let hints = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?;
        let names = hints.iter().filter_map(|hint| hint.path().get_ident());
        integers.extend(names.filter(|&name| INTEGERS.iter().any(|integer| name == integer)).cloned());
    }
    if integers.is_empty() {
        return Err(Error::new(
            input.ident.span(),
            "an enum packs as an integer: say which, as in `#[repr(u8)]`",
        ));
    }
    Ok(integers)
}

fn refuse_attribute(attributes: &[Attribute]) -> Result<()> {
    let refuse = |found| Err(Error::new_spanned(found, "`#[packjit(skip)]` belongs on a field of a struct"));
    named("packjit", attributes).next().map_or(Ok(()), refuse)
}

fn named<'a>(name: &'a str, attributes: &'a [Attribute]) -> impl Iterator<Item = &'a Attribute> {
    attributes.iter().filter(move |attribute| attribute.path().is_ident(name))
}
