//! What the integration tests share: scratch files, and the binary run on them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub struct Folder(TempDir);

pub struct Outcome {
    pub status: i32,
    pub output: String,
    pub errors: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(name: &str, text: impl AsRef<[u8]>) -> Self {
        Self::new().and(name, text)
    }

    pub fn and(self, name: &str, text: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs `tremula` here. `$ROOT` and `$SHARED` stand for the checkout and the material beside it.
    pub fn run(&self, arguments: &str) -> Outcome {
        let words = shlex::split(arguments).unwrap().into_iter();
        let words = words.map(|word| {
            word.replace("$ROOT", env!("CARGO_MANIFEST_DIR")).replace("$SHARED", shared("").to_str().unwrap())
        });
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        let ran = Command::new(env!("CARGO_BIN_EXE_tremula"))
            .args(words)
            .current_dir(self.0.path())
            .env("XDG_CACHE_HOME", cache)
            .output()
            .unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        Outcome { status: ran.status.code().unwrap_or(-1), output: text(ran.stdout), errors: text(ran.stderr) }
    }

    #[track_caller]
    pub fn text(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, 0, "tremula {arguments}\n{}{}", outcome.output, outcome.errors);
        outcome.output
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        let (own, program) = arguments.split_once(" -- ").unwrap_or((arguments, ""));
        let rest = if program.is_empty() { String::new() } else { format!(" -- {program}") };
        serde_json::from_str(&self.text(&format!("{own} --json{rest}"))).unwrap()
    }

    #[track_caller]
    pub fn seconds(&self, arguments: &str) -> f64 {
        number(&self.json(&format!("predict {arguments}"))["seconds"])
    }

    /// The message of a command that must fail on its input.
    #[track_caller]
    pub fn error(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, 1, "tremula {arguments}\n{}{}", outcome.output, outcome.errors);
        outcome.errors
    }

    /// Builds C sources here with the system compiler, runs the program and gives its output.
    pub fn compile_and_run(&self, compiler: &str, arguments: &[&str]) -> String {
        let built = Command::new(compiler)
            .args(arguments)
            .args(["-w", "-o", "program", "-lm"])
            .current_dir(self.0.path())
            .output()
            .unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        String::from_utf8(Command::new(self.path("program")).output().unwrap().stdout).unwrap()
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path)
}

/// The rows of a table of tab-separated values, by column name.
pub fn rows(path: &Path) -> Vec<std::collections::HashMap<String, String>> {
    csv::ReaderBuilder::new()
        .delimiter(b'\t')
        .quoting(false)
        .from_path(path)
        .unwrap()
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

#[track_caller]
pub fn assert_close(found: f64, wanted: f64, tolerance: f64) {
    assert!((found - wanted).abs() <= tolerance * wanted.abs(), "{found} is not within {tolerance} of {wanted}");
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
