//! Reads and writes whole files.
//!
//! Invariant: a file is either fully written or left as it was.

use std::fs::{File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Location, Result};

/// The largest input file, in bytes.
pub const LARGEST_INPUT: u64 = 64 << 20;

/// The text of a file. Lines end in `\n`, a byte-order mark is dropped and bytes that are not UTF-8 are replaced.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_INPUT + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::io("read", path, cause))?;
    let whole_file = Location::of_file(path);
    if bytes.len() as u64 > LARGEST_INPUT {
        return Err(
            Error::new(format!("the file is larger than the limit of {} MiB", LARGEST_INPUT >> 20)).at(&whole_file)
        );
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    if text.contains('\0') {
        return Err(Error::new("this is a binary file, not text").at(&whole_file).help("give the source file"));
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
}

/// Replaces `path` with `contents` in one step, making its folder if need be.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let mut draft = Draft::new(path)?;
    draft.add(contents.as_ref())?;
    draft.finish()
}

/// A file that is written in parts, and takes the place of its path only when it is finished.
pub struct Draft {
    file: File,
    /// None for a device or a pipe, which is written directly.
    temporary: Option<tempfile::TempPath>,
    target: PathBuf,
}

impl Draft {
    /// Starts the file, making its folder if need be.
    pub fn new(path: &Path) -> Result<Self> {
        let attempt = || -> std::io::Result<Self> {
            let existing = path.metadata().ok();
            if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
                return Ok(Self { file: File::create(path)?, temporary: None, target: path.to_owned() });
            }
            let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            std::fs::create_dir_all(folder)?;
            let permissions = existing.map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
            let (file, temporary) = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?.into_parts();
            Ok(Self { file, temporary: Some(temporary), target })
        };
        attempt().map_err(|cause| Error::io("write", path, cause))
    }

    /// Appends to it.
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|cause| Error::io("write", &self.target, cause))
    }

    /// Puts it in place.
    pub fn finish(self) -> Result<()> {
        self.temporary
            .map_or(Ok(()), |path| path.persist(&self.target))
            .map_err(|cause| Error::io("write", &self.target, cause))
    }
}

/// A folder that is removed when dropped.
pub fn scratch_folder() -> Result<tempfile::TempDir> {
    scratch_folder_in(&std::env::temp_dir()).map_err(|error| error.help("set TMPDIR to a writable folder"))
}

/// The same, inside `parent`.
pub fn scratch_folder_in(parent: &Path) -> Result<tempfile::TempDir> {
    tempfile::Builder::new()
        .prefix("tremula-")
        .tempdir_in(parent)
        .map_err(|cause| Error::io("make a folder in", parent, cause))
}
