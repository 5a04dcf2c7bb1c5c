//! Reads an `openarcConf` file: one `option` or `option=value` a line, with `#` comments.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::error::{Error, Location, Result};
use crate::flow::Settings;
use crate::predict::{Depth, Launch, Order};
use crate::project::Input;
use crate::translate::{Dialect, Target};
use crate::verify::Selection;

const GENERATOR: &str = "ASPENModelGen";
const GENERATOR_KEYS: [&str; 6] = ["mode", "modelname", "entryfunction", "functions", "complement", "postprocessing"];

/// The options of one file.
#[derive(Clone, Debug, Default)]
pub struct Conf {
    /// Each option with its values and their lines, in order.
    options: IndexMap<String, Vec<(String, Location)>>,
    spellings: indexmap::IndexSet<String>,
    used: BTreeSet<String>,
}

/// What `model` is asked to write.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Generation {
    /// 0 nothing, 1 annotated source, 2 a model from directives alone, 3 a model by analysis, 4 source
    /// that decides where to run.
    pub mode: Option<u8>,
    /// 0 keeps the loops, 1 gives closed forms inside `map`, 2 closed forms inside `execute [tasks]`.
    pub postprocessing: Option<u8>,
    /// The folder for the output.
    pub folder: Option<PathBuf>,
    /// Whether the call graph is printed.
    pub call_graph: bool,
}

/// Whether a script was meant to replace `text`, as in `__NITER__`.
fn is_placeholder(text: &str) -> bool {
    text.len() > 4 && text.starts_with("__") && text.ends_with("__")
}

fn names(list: &str) -> BTreeSet<String> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

impl Conf {
    /// Reads a configuration file.
    pub fn read(path: &Path) -> Result<Self> {
        let mut conf = Self::default();
        for (line, text) in (1..).zip(crate::files::read_text(path)?.lines()) {
            let (at, text) = (
                Location { line, ..Location::of_file(path) },
                text.split('#').next().unwrap_or_default().trim().trim_start_matches('-'),
            );
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            if !name.trim_end().chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter)) {
                return Err(Error::new("this line is not an option")
                    .at(&at)
                    .help("write `option` or `option=value`, one on each line"));
            } else if !text.is_empty() {
                conf.spellings.insert(name.trim().to_owned());
                conf.options.entry(name.trim().to_lowercase()).or_default().push((value.trim().to_owned(), at));
            }
        }
        Ok(conf)
    }

    /// Every value of an option, which then counts as having had its effect.
    fn all(&mut self, name: &str) -> Vec<(String, Location)> {
        self.used.insert(name.to_lowercase());
        self.options.get(&name.to_lowercase()).cloned().unwrap_or_default()
    }

    /// The last value of an option, unless it is a placeholder.
    pub fn text(&mut self, name: &str) -> Option<String> {
        self.all(name).pop().map(|(value, _)| value).filter(|value| !is_placeholder(value))
    }

    /// The same as a number.
    pub fn number(&mut self, name: &str) -> Result<Option<f64>> {
        let last = self.all(name).pop().filter(|(value, _)| !is_placeholder(value));
        last.map(|(value, at)| {
            value.parse().map_err(|_| Error::new(format!("`{name}` is `{value}`, which is not a number")).at(&at))
        })
        .transpose()
    }

    /// The `key=value` parts of `ASPENModelGen`, each with its line.
    fn generator(&mut self) -> Result<IndexMap<String, (String, Location)>> {
        let mut parts = IndexMap::new();
        for (value, at) in self.all(GENERATOR).into_iter().filter(|(value, _)| value != "1") {
            for (key, value) in value.split(':').map(|part| part.split_once('=').unwrap_or((part, ""))) {
                let known = GENERATOR_KEYS.iter().find(|known| known.eq_ignore_ascii_case(key.trim()));
                let key = known.ok_or_else(|| {
                    Error::unknown(&format!("part of {GENERATOR}"), key.trim(), GENERATOR_KEYS).at(&at)
                })?;
                parts.extend(
                    (!is_placeholder(value)).then(|| ((*key).to_owned(), (value.trim().to_owned(), at.clone()))),
                );
            }
        }
        Ok(parts)
    }

    /// Adds what the file says to `input`; what `input` already says holds. A placeholder is a size without a value.
    pub fn apply(&mut self, input: &mut Input, settings: &Settings) -> Result<Generation> {
        let given: BTreeSet<String> =
            input.front.defines.iter().filter_map(|define| define.split('=').next()).map(str::to_owned).collect();
        for define in self.all("macro").iter().flat_map(|(list, _)| list.split(',')).map(str::trim) {
            match define.split_once('=').unwrap_or((define, "1")) {
                (name, _) if name.is_empty() || is_placeholder(name) || given.contains(name) => {}
                (name, value) if is_placeholder(value) => {
                    input.front.defines.push(format!("{name}={}", settings.get(name).cloned().unwrap_or_default()));
                    input.front.symbolic.insert(name.to_owned());
                    input.front.unset_sizes.extend((!settings.contains_key(name)).then(|| name.to_owned()));
                }
                (name, value) => input.front.defines.push(format!("{name}={value}")),
            }
        }
        for (folder, at) in self.all("addIncludePath") {
            let beside = Path::new(&*at.file).with_file_name(&folder);
            input
                .front
                .include_folders
                .extend([beside, PathBuf::from(folder)].into_iter().find(|folder| folder.is_dir()));
        }
        let generator = self.generator()?;
        let part = |key: &str| generator.get(key).map(|(value, _)| value.clone());
        let level = |key: &str, highest: u8| {
            let fault = |(value, at): &(String, Location)| {
                Error::new(format!("`{key}` is `{value}`, but it must be from 0 to {highest}")).at(at)
            };
            generator
                .get(key)
                .map(|given| given.0.parse().ok().filter(|level| *level <= highest).ok_or_else(|| fault(given)))
                .transpose()
        };
        let extract = &mut input.extract;
        extract.entry = extract.entry.take().or(part("entryfunction")).or(self.text("SetAccEntryFunction"));
        extract.name = extract.name.take().or(part("modelname"));
        extract.skipped.extend(self.all("skip-procedures").iter().flat_map(|(list, _)| names(list)));
        match (part("functions"), level("complement", 1)?) {
            (Some(list), Some(1)) => extract.kept = extract.kept.take().or(Some(names(&list))),
            (list, _) => extract.skipped.extend(list.iter().flat_map(|list| names(list))),
        }
        let forbidden = &mut extract.forbidden;
        for (name, switch) in [
            ("AccParallelization", &mut forbidden.parallelising),
            ("AccPrivatization", &mut forbidden.privatising),
            ("AccReduction", &mut forbidden.reducing),
        ] {
            *switch |= self.number(name)? == Some(0.0);
        }
        let call_graph = self.switch("callgraph");
        Ok(Generation {
            mode: level("mode", 4)?,
            postprocessing: level("postprocessing", 2)?,
            folder: self.text("outdir").map(PathBuf::from),
            call_graph,
        })
    }

    fn switch(&mut self, name: &str) -> bool {
        self.text(name).is_some_and(|value| value != "0")
    }

    /// What `ompaccInter` or `targetArch` ask a program to become.
    pub fn target(&mut self) -> Result<Option<Target>> {
        let (directives, architecture) = (self.number("ompaccInter")?, self.number("targetArch")?);
        Ok(match (directives.map(|choice| choice as u8), architecture) {
            (Some(1 | 2), _) => Some(Target::OpenAcc),
            (Some(3), _) => Some(Target::HostOpenMp),
            (Some(4), _) => Some(Target::OpenMp),
            (_, Some(0.0)) => Some(Target::Kernels(Dialect::Cuda)),
            (_, Some(1.0)) => Some(Target::Kernels(Dialect::OpenCl)),
            _ => None,
        })
    }

    /// How it has loops launched on a GPU.
    pub fn launch(&mut self) -> Result<Launch> {
        let mut count = |name: &str| Ok(self.number(name)?.filter(|count| *count >= 1.0).map(|count| count as u32));
        let [default_block, largest_block, most_blocks, queues] =
            ["defaultNumWorkers", "maxNumWorkers", "maxNumGangs", "defaultNumAsyncQueues"].map(&mut count);
        let caching = ["shrdArryCachingOnTM", "shrdArryCachingOnConst"].map(|name| self.switch(name));
        Ok(Launch {
            default_block: default_block?,
            largest_block: largest_block?,
            most_blocks: most_blocks?,
            queues: queues?,
            depth: if self.text("useLoopCollapse").as_deref() == Some("0") { Depth::Collapsed } else { Depth::All },
            order: if self.switch("useParallelLoopSwap") { Order::Coalescing } else { Order::AsWritten },
            stages_shared_reads: caching.contains(&true),
            ..Launch::default()
        })
    }

    /// The kernels that `verificationOptions` names. Transfers and results are both checked, whichever `programVerification` asks for.
    pub fn verified_kernels(&mut self) -> Selection {
        self.all("programVerification");
        let options = self.text("verificationOptions").unwrap_or_default();
        let part = |key: &str| options.split(':').find_map(|part| part.trim().strip_prefix(key)?.strip_prefix('='));
        match (part("kernels").map(|list| names(list).into_iter().collect()), part("complement")) {
            (None, _) => Selection::All,
            (Some(kernels), Some("0")) => Selection::Only(kernels),
            (Some(kernels), _) => Selection::Except(kernels),
        }
    }

    /// The options that are set and that nothing has used, as the file spells them.
    pub fn without_effect(&self) -> Vec<String> {
        self.spellings.iter().filter(|name| !self.used.contains(&name.to_lowercase())).cloned().collect()
    }
}
