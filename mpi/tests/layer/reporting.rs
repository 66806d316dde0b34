//! What the report says, and where.

use crate::harness::{Job, assert_says, text};

with_mpi! {
    fn the_text_is_one_screenful() {
        let job = Job { options: "--report", warms_types: false, ..Job::of("many_layouts") };
        let stderr = job.run("PP").output.stderr;
        assert!((10..30).contains(&text(&stderr).lines().count()), "{}", text(&stderr));
        for words in ["rank 0 on", "rank 1 on", "in all", "accelerated", "passed through", "294 layouts that"] {
            assert_says(&stderr, words);
        }
        let first_layout = text(&stderr).lines().find(|line| line.ends_with(" bytes")).map(String::from);
        let expected = r#"  "line\nbreak \u{1b}[31m\"" = vector(40000, 1, 2, int), 160000 bytes"#;
        assert_eq!(first_layout.as_deref(), Some(expected));
    }

    fn it_survives_an_abort() {
        let job = Job { program: "./program abort", warms_types: false, ..Job::of("many_layouts") };
        assert!(!job.command("DD").output().unwrap().status.success());
        let reports = job.reports("DD");
        assert_eq!(reports.ranks[1]["layouts"].as_array().unwrap().len(), 299);
        assert!(!reports.ranks[0]["layouts"].as_array().unwrap().is_empty());

        let job = Job { options: "--report-file report.txt", ..job };
        assert!(!job.command("PP").output().unwrap().status.success());
        assert_says(job.take("report.1.txt").unwrap().as_bytes(), "294 layouts that moved less");
    }

    fn an_error_in_a_staged_receive_ends_the_program() {
        let job = Job { program: "./program truncate", warms_types: false, ..Job::of("many_layouts") };
        assert!(!job.command("PP").output().unwrap().status.success());
        assert!(job.take("rank-0.txt").is_some_and(|transcript| !transcript.ends_with("finished\n")));
    }
}
