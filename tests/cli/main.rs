//! The command line, run as users run it.

mod files;
mod reports;

use std::fs;
use std::io::{Seek, Write};
use std::process::{Command, Output};

const HALO: &str = "subarray([10,10,10], [8,8,2], [1,1,1], c, double)";

/// A folder to run in.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &[u8])]) -> Folder {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        Folder(folder)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_packjit"));
        command.args(arguments).current_dir(&self.0);
        command
    }

    fn feed(&self, input: &[u8], arguments: &[&str]) -> Output {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
        self.command(arguments).stdin(stdin).output().unwrap()
    }

    #[track_caller]
    fn succeeds(&self, arguments: &[&str]) -> String {
        let output = self.feed(&[], arguments);
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn refuses(&self, arguments: &[&str], cause: &str) {
        let output = self.feed(&[], arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && output.stdout.is_empty() && message.contains(cause),
            "{message}"
        );
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

#[track_caller]
fn packjit(arguments: &[&str]) -> String {
    Folder::with(&[]).succeeds(arguments)
}
