//! Runs the system preprocessor once, in a way that keeps size macros visible in its output.
//!
//! The user's files are copied with two changes. `#define N 1024` becomes `#define N (marker+(1024))`: an
//! undefined name is 0 in `#if`, so conditionals keep their meaning. And each directive is passed through a
//! macro, so that any compiler expands the macros in it.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use logos::Logos;

use super::Options;
use crate::error::{Error, Location, Result};
use crate::files;
use crate::ir::Language;
use crate::toolchain::{Compiler, first_error};

/// What the name of a size marker starts with; a number, `_` and the macro's name follow.
const MARKER: &str = "__tremula_size_";
/// The versions of the standards that the directive reader follows.
const OPENMP_VERSION: &str = "-D_OPENMP=201511";
const OPENACC_VERSION: &str = "-D_OPENACC=201711";
const CPP_LIBRARY: &str = "tremula-cxx.h";
const STAND_INS: [(&str, &str); 4] = [
    (CPP_LIBRARY, include_str!("headers/cxx.h")),
    ("mpi.h", include_str!("headers/mpi.h")),
    ("omp.h", include_str!("headers/omp.h")),
    ("openacc.h", include_str!("headers/openacc.h")),
];

/// The preprocessor's output.
pub(super) struct Preprocessed {
    pub text: String,
    /// Every size marker that the text may hold.
    pub markers: Vec<String>,
    /// The headers that the user's files include from elsewhere.
    pub system_headers: Vec<String>,
}

/// The macro that `identifier` marks, if it is a size marker.
pub(super) fn marked_macro(identifier: &str) -> Option<&str> {
    identifier.strip_prefix(MARKER)?.split_once('_').map(|(_, name)| name)
}

pub(super) fn run(path: &Path, options: &Options, language: Language) -> Result<Preprocessed> {
    // A marker breaks a macro that is pasted into a name, and would confuse the compiler's own messages.
    attempt(path, options, language, true).or_else(|_| attempt(path, options, language, false))
}

pub(super) fn attempt(path: &Path, options: &Options, language: Language, marks_sizes: bool) -> Result<Preprocessed> {
    let folder = files::scratch_folder()?;
    let (mut defines, mut include_folders, mut passed) =
        (options.defines.clone(), options.include_folders.clone(), Vec::new());
    let mut flags = options.flags.as_slice().iter();
    while let Some(flag) = flags.next() {
        let mut value = |prefix: &str| {
            flag.strip_prefix(prefix)
                .map(|rest| if rest.is_empty() { flags.next().cloned().unwrap_or_default() } else { rest.to_owned() })
        };
        if let Some(define) = value("-D") {
            defines.push(define);
        } else if let Some(include) = value("-I") {
            include_folders.push(include.into());
        } else if let Some((option, argument)) =
            ["-U", "-isystem", "-include"].into_iter().find_map(|option| Some((option, value(option)?)))
        {
            passed.extend([option.to_owned(), argument]);
        } else if flag.starts_with("-std=") || flag == "-ffast-math" || flag == "-Ofast" {
            passed.push(flag.replace("-Ofast", "-ffast-math"));
        }
    }
    let (library_folders, own_folders): (Vec<_>, Vec<_>) = include_folders
        .into_iter()
        .partition(|folder| folder.starts_with("/usr") && folder.iter().any(|part| part == "include"));
    let mut mirror = Mirror {
        folder: folder.path(),
        search: &own_folders,
        options,
        marks_sizes,
        language,
        copies: HashMap::new(),
        markers: Vec::new(),
        system_headers: Vec::new(),
        origins: Vec::new(),
        uses_openacc: false,
    };
    let copy = mirror.copy(path)?;
    let defines: Vec<String> = defines.iter().map(|define| mirror.command_line_macro(define)).collect();
    if language == Language::OpenCl {
        let built_ins = folder.path().join("opencl.h");
        files::write(&built_ins, include_str!("headers/opencl.h"))?;
        passed.extend(["-include".to_owned(), built_ins.to_string_lossy().into_owned()]);
    }
    let output = Compiler::C.run(|command| {
        command.args(["-E", "-w", "-Wfatal-errors", "-x", "c", OPENMP_VERSION]).args(match language {
            Language::Fortran => ["-traditional-cpp", "-undef", "-D__GFORTRAN__"].as_slice(),
            _ => &[
                "-D__tremula_pragma(...)=__tremula_quote(__VA_ARGS__)",
                "-D__tremula_quote(...)=_Pragma(#__VA_ARGS__)",
            ],
        });
        command
            .args((language == Language::Cpp).then_some("-D__GNUG__"))
            .args(mirror.uses_openacc.then_some(OPENACC_VERSION))
            .args(&defines)
            .args(&passed);
        for (option, folders) in [("-iquote", &mirror.origins), ("-I", &own_folders), ("-isystem", &library_folders)] {
            command.args(folders.iter().flat_map(|folder| [Path::new(option), folder]));
        }
        command.arg("-idirafter").arg(folder.path().join("stand-ins")).arg(&copy)
    })?;
    if !output.status.success() {
        let error = first_error(&output).at(&Location::of_file(path));
        let is_missing = error.message().contains("No such file") || error.message().contains("file not found");
        return Err(if is_missing { error.help("name the header's folder with -I") } else { error });
    }
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    // A header that no line marker names was left out by an `#if`. C++'s own are replaced by one of another name.
    mirror.system_headers.retain(|name| !name.contains('.') || text.contains(&format!("/{name}\"")));
    Ok(Preprocessed { text, markers: mirror.markers, system_headers: mirror.system_headers })
}

/// Just enough of C to find where a directive starts and ends.
#[derive(Logos, Clone, Copy, PartialEq)]
enum Piece {
    #[regex(r"//([^\n\\]|\\[^\n]|\\\n)*", allow_greedy = true)]
    #[regex(r"/\*([^*]|\*+[^*/])*\*+/")]
    Comment,
    #[regex(r#""([^"\\\n]|\\[^\n]|\\\n)*""#)]
    #[regex(r"'([^'\\\n]|\\[^\n])+'")]
    #[regex(r#"[^ \t\n#"'/\\]+"#)]
    #[regex(r#"["'/\\]"#)]
    Text,
    #[regex(r"\\[ \t]*\n")]
    Continuation,
    #[regex(r"[ \t]+")]
    Space,
    #[token("\n")]
    Newline,
    #[token("#")]
    Hash,
}

/// Copies of the user's files in a scratch folder.
struct Mirror<'a> {
    folder: &'a Path,
    search: &'a [PathBuf],
    options: &'a Options,
    marks_sizes: bool,
    language: Language,
    copies: HashMap<PathBuf, PathBuf>,
    markers: Vec<String>,
    /// The folders of the originals, where a computed `#include` must still look.
    origins: Vec<PathBuf>,
    uses_openacc: bool,
    system_headers: Vec<String>,
}

impl Mirror<'_> {
    fn copy(&mut self, path: &Path) -> Result<PathBuf> {
        let identity = path.canonicalize().map_err(|cause| Error::io("read", path, cause))?;
        if let Some(copy) = self.copies.get(&identity) {
            return Ok(copy.clone());
        }
        let copy = self.folder.join(format!("{}.source", self.copies.len()));
        self.origins.extend(identity.parent().map(Path::to_owned).filter(|folder| !self.origins.contains(folder)));
        self.copies.insert(identity, copy.clone());
        let source = files::read_text(path)? + "\n";
        let mut text = format!(
            "#line 1 \"{}\"\n",
            path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " ")
        );
        self.uses_openacc |= source.contains("$acc") || source.contains("$ACC");
        let mut pieces = Piece::lexer(&source);
        let mut starts_line = true;
        while let Some(piece) = pieces.next() {
            if piece == Ok(Piece::Hash) && starts_line {
                let (start, mut directive) = (pieces.span().start, String::new());
                while let Some(piece) = pieces.next().filter(|piece| *piece != Ok(Piece::Newline)) {
                    match piece {
                        Ok(Piece::Comment) => directive.push(' '),
                        Ok(Piece::Continuation) => {}
                        _ => directive.push_str(pieces.slice()),
                    }
                }
                let original = &source[start..pieces.span().end];
                match self.rewrite(directive.trim(), path, &source) {
                    Some(rewritten) => drop(write!(text, "{rewritten}{}", "\n".repeat(original.matches('\n').count()))),
                    None => text.push_str(original),
                }
                continue;
            }
            starts_line =
                piece == Ok(Piece::Newline) || (starts_line && matches!(piece, Ok(Piece::Space | Piece::Comment)));
            text.push_str(pieces.slice());
        }
        std::fs::write(&copy, text).map_err(|cause| Error::io("write", &copy, cause))?;
        Ok(copy)
    }

    fn rewrite(&mut self, directive: &str, includer: &Path, source: &str) -> Option<String> {
        let (keyword, rest) = split_name(directive);
        match keyword {
            "include" => {
                let name = rest.get(1..rest.len().checked_sub(1)?)?;
                let beside = rest.starts_with('"').then(|| includer.with_file_name(name));
                let Some(found) = beside
                    .into_iter()
                    .chain(self.search.iter().map(|folder| folder.join(name)))
                    .find(|path| path.is_file())
                else {
                    self.system_headers.push(name.to_owned());
                    let name = if self.language == Language::Cpp && !name.contains('.') { CPP_LIBRARY } else { name };
                    let (_, text) = STAND_INS.iter().find(|(known, _)| *known == name)?;
                    files::write(&self.folder.join("stand-ins").join(name), text).ok()?;
                    return Some(format!("#include <{name}>"));
                };
                Some(format!("#include \"{}\"", self.copy(&found).ok()?.display()))
            }
            "define" => {
                let (name, body) = split_name(rest);
                let takes_arguments = rest[name.len()..].starts_with('(');
                let is_switch = matches!(body, "0" | "1") && !self.options.symbolic.contains(name);
                // Parentheses around a bare product change the meaning of a division by it.
                let divides = || source.split(['/', '%']).skip(1).any(|after| split_name(after.trim_start()).0 == name);
                if takes_arguments || is_switch || (!body.starts_with('(') && body.contains('*') && divides()) {
                    return None;
                }
                Some(format!("#define {name} {}", self.mark(name, body)?))
            }
            "pragma" => {
                let (family, _) = split_name(rest);
                self.uses_openacc |= family == "acc";
                let is_balanced = rest.matches('(').count() == rest.matches(')').count();
                (matches!(family, "acc" | "omp" | "aspen") && is_balanced).then(|| format!("__tremula_pragma({rest})"))
            }
            _ => None,
        }
    }

    fn command_line_macro(&mut self, define: &str) -> String {
        let marked =
            define.split_once('=').filter(|(name, body)| *body != "0" || self.options.symbolic.contains(*name));
        marked
            .and_then(|(name, body)| Some(format!("-D{name}={}", self.mark(name, body)?)))
            .unwrap_or_else(|| format!("-D{define}"))
    }

    /// The marked form of a macro's body, if that is an integer made of literals.
    fn mark(&mut self, name: &str, body: &str) -> Option<String> {
        let is_literal = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_digit())
                && word.bytes().all(|byte| byte.is_ascii_digit() || b"uUlL".contains(&byte))
        };
        let mut words =
            body.split(|character| "()*+-/< \t".contains(character)).filter(|word| !word.is_empty()).peekable();
        let is_arithmetic = words.peek().is_some() && words.all(is_literal);
        let is_enclosed = body.starts_with('(') && body.ends_with(')') && !body[1..].contains('(');
        let is_standard =
            name.starts_with('_') && ["_SOURCE", "_BITS", "_OPENMP", "_OPENACC"].iter().any(|end| name.ends_with(end));
        (self.marks_sizes
            && is_arithmetic
            && !is_standard
            && (is_enclosed || !body.contains(['+', '-', '/', '<', '('])))
        .then(|| {
            self.markers.push(format!("{MARKER}{}_{name}", self.markers.len()));
            format!("({}+({body}))", self.markers[self.markers.len() - 1])
        })
    }
}

/// The identifier at the start of `text`, and the rest without its leading space.
fn split_name(text: &str) -> (&str, &str) {
    let (name, rest) = text
        .split_at(text.find(|character: char| !character.is_alphanumeric() && character != '_').unwrap_or(text.len()));
    (name, rest.trim_start())
}

/// The line number, file and flags of `# 12 "file" 3`.
pub(super) fn line_marker(line: &str) -> Option<(u32, &str, &str)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    let (file, flags) = rest.rsplit_once('"')?;
    Some((number.parse().ok()?, file, flags))
}
