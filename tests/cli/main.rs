//! The command line, run as users run it.

mod damage;
mod files;
mod reports;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

const HALO: &str = "subarray([10,10,10], [8,8,2], [1,1,1], c, double)";
const PAIRS: &str = "resized(0, 8, vector(2, 2, 3, byte))";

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
        let mut command = self.command(arguments);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command that fails may stop reading.
        let _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap()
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

    /// Returns what the command, which succeeds, writes on standard output.
    #[track_caller]
    fn warns(&self, arguments: &[&str], warning: &str) -> Vec<u8> {
        let output = self.feed(&[], arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && message.starts_with("warning: ") && message.contains(warning),
            "{message}"
        );
        output.stdout
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }
}

#[track_caller]
fn packjit(arguments: &[&str]) -> String {
    Folder::with(&[]).succeeds(arguments)
}
