//! Gives a file new contents, only once they are complete, and changes nothing else about it.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;
use xattr::FileExt;

use super::{disk, link_target};

/// Makes what `write` produces the contents of `path`, which is a regular file or is missing.
pub fn replace_contents(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let cannot_write = || format!("cannot write {path:?}");
    let new = || AtomicWriteFile::open(link_target(path)?);
    // A rename would not ask whether the old file may be written.
    let mut new = match File::options().write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => new().with_context(cannot_write)?,
        old => {
            let mut old = old.with_context(cannot_write)?;
            match new().and_then(|new| make_alike(&new, &old).map(|()| new)) {
                Ok(new) => new,
                // No other file can stand in for this one, so it is written over.
                Err(_) => {
                    let mut contents = disk::spool();
                    write(&mut contents)
                        .with_context(|| format!("cannot gather the message ({})", disk::SPOOL_ADVICE))?;
                    return write_over(&mut old, &mut contents).with_context(cannot_write);
                }
            }
        }
    };
    write(&mut new)?;
    new.commit().with_context(cannot_write)
}

/// Gives `new` the owner, permissions and attributes of `old`. Access control lists are attributes.
fn make_alike(new: &File, old: &File) -> io::Result<()> {
    let metadata = old.metadata()?;
    if metadata.nlink() != 1 {
        return Err(io::ErrorKind::TooManyLinks.into());
    }
    fchown(new, Some(metadata.uid()), Some(metadata.gid()))?;
    // The new file may have inherited some from its folder.
    for name in attribute_names(old)?.into_iter().chain(attribute_names(new)?) {
        match old.get_xattr(&name)? {
            value if value == new.get_xattr(&name)? => {}
            Some(value) => new.set_xattr(&name, &value)?,
            None => new.remove_xattr(&name)?,
        }
    }
    new.set_permissions(metadata.permissions())
}

fn attribute_names(file: &File) -> io::Result<Vec<std::ffi::OsString>> {
    match file.list_xattr() {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(Vec::new()),
        names => Ok(names?.collect()),
    }
}

fn write_over(file: &mut File, contents: &mut (impl io::Read + Seek)) -> io::Result<()> {
    let len = contents.stream_position()?;
    contents.rewind()?;
    disk::reserve(file, 0..len)?;
    io::copy(contents, file)?;
    file.set_len(len)?;
    file.sync_data()
}
