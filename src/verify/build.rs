//! Puts the sizes into a program and builds it.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::PathBuf;

use tempfile::TempDir;

use super::recipe::Recipe;
use super::{Options, Selection, driver, fortran, instrument};
use crate::aspen::{Expr, vocabulary};
use crate::error::{Error, Location, Result};
use crate::extract::Extraction;
use crate::extract::symbols::Origin;
use crate::files;
use crate::flow::{Application, Evaluator, Settings, Symbolic};
use crate::ir::{Language, Span};
use crate::sym::{Number, Symbol};
use crate::toolchain::Compiler;
use crate::translate::{self, Choices, Dialect, Edits};
use crate::units::Bytes;

const RUNTIME: &str = include_str!("runtime.c");
/// Static arrays beyond this need the compiler's medium code model.
const SMALL_MODEL_LIMIT: f64 = 1.5e9;
/// The share of the host's memory that a run may take.
const USABLE_MEMORY: f64 = 0.8;

/// A program at one set of sizes, ready to be built.
pub(super) struct Harness<'a> {
    pub extraction: &'a Extraction<'a>,
    pub options: &'a Options,
    pub folder: TempDir,
    /// The value of each parameter that has one.
    pub values: HashMap<Symbol, Number>,
    /// Where each timed region is; its timer is its position plus 1.
    pub regions: Vec<Location>,
    pub arguments: Vec<String>,
    pub standard_input: String,
    /// Whether its sources must build on another machine.
    pub is_portable: bool,
    data_bytes: f64,
    has_parallel_regions: bool,
}

impl<'a> Harness<'a> {
    pub fn new(
        extraction: &'a Extraction<'a>,
        application: &Application,
        settings: &Settings,
        has_parallel_regions: bool,
        options: &'a Options,
    ) -> Result<Self> {
        if let Some(kernel) = extraction.program.units.iter().find(|unit| unit.language == Language::OpenCl) {
            return Err(Error::new("an OpenCL kernel cannot be run without its host program")
                .at(&Location::of_file(&kernel.path))
                .help("`count` and `predict` take this file"));
        }
        let mut evaluator = Evaluator::new(application, settings, Symbolic::Unset)?;
        let named = extraction.names.iter().filter_map(|(symbol, name)| {
            Some((symbol.clone(), evaluator.value(&Expr::Name(name.clone())).ok()?.as_number()?))
        });
        let values: HashMap<Symbol, Number> = named.collect();
        let data_bytes = crate::memory::peak(&evaluator.flow()?).map_or(0.0, |bytes| bytes.to_f64());
        let (regions, arguments, standard_input) =
            (instrument::regions(extraction).into_iter().map(|(_, at, _)| at).collect(), Vec::new(), String::new());
        let mut harness = Self {
            extraction,
            options,
            // A scheduler's nodes seldom share the temporary folder.
            folder: if options.launcher.is_empty() {
                files::scratch_folder()?
            } else {
                files::scratch_folder_in(std::path::Path::new("."))?
            },
            is_portable: false,
            values,
            regions,
            arguments,
            standard_input,
            data_bytes,
            has_parallel_regions,
        };
        harness.pass_sizes(settings)?;
        Ok(harness)
    }

    pub fn has_parallel_regions(&self) -> bool {
        self.has_parallel_regions
    }

    /// Whether the program has its own `main`, and so needs no driver.
    pub fn is_whole(&self) -> bool {
        self.extraction.run.entry.name == "main"
    }

    /// Gives a program the sizes that it reads: as its arguments, or on its standard input.
    fn pass_sizes(&mut self, settings: &Settings) -> Result<()> {
        let mut arguments = self.options.arguments.clone();
        for (symbol, parameter) in self.extraction.run.symbols.parameters() {
            let (name, Some(value)) =
                (vocabulary::source_name(&self.extraction.names[&symbol]), self.values.get(&symbol))
            else {
                continue;
            };
            let placeholder = format!("{{{name}}}");
            let is_placed = arguments.iter().any(|argument| argument.contains(&placeholder));
            arguments.iter_mut().for_each(|argument| *argument = argument.replace(&placeholder, &value.to_string()));
            match parameter.origin {
                _ if is_placed => {}
                Origin::Read(Some(position @ 1..)) if self.options.arguments.is_empty() => {
                    arguments.resize(arguments.len().max(position), "1".to_owned());
                    arguments[position - 1] = value.to_string();
                }
                Origin::Read(None) if parameter.default.is_none() => drop(writeln!(self.standard_input, "{value}")),
                Origin::Read(_) if settings.contains_key(name) && self.options.arguments.is_empty() => {
                    return Err(Error::new(format!("cannot tell how the program is given `{name}`"))
                        .help(format!("write its arguments after `--`, such as `-- -n {placeholder}`")));
                }
                Origin::Declared
                    if settings.contains_key(name)
                        && self.extraction.program.variables.iter().any(|variable| variable.name == name) =>
                {
                    return Err(Error::new(format!(
                        "`{name}` is set by the program itself, so the run would not have the value given"
                    ))
                    .help("vary the macro or argument that it comes from"));
                }
                _ => {}
            }
        }
        self.arguments = arguments;
        Ok(())
    }

    fn put_sizes(&self, edits: &mut Edits) {
        for (symbol, parameter) in self.extraction.run.symbols.parameters() {
            if let (Origin::Initialiser(span), Some(value)) = (&parameter.origin, self.values.get(&symbol)) {
                edits.replace(*span, value.to_string());
            }
            let size = self.extraction.program.sizes.get(&parameter.name).filter(|_| parameter.origin == Origin::Macro);
            if let (Some(size), Some(value)) = (size, self.values.get(&symbol)) {
                size.initialisers.iter().for_each(|span| edits.replace(*span, value.to_string()));
            }
        }
    }

    fn macro_value(&self, name: &str) -> Option<&Number> {
        let mut parameters = self.extraction.run.symbols.parameters();
        self.values
            .get(&parameters.find(|(_, parameter)| parameter.origin == Origin::Macro && parameter.name == name)?.0)
    }

    /// Defines each size marker as the change from its macro's value in the source.
    fn size_definitions(&self, unit: usize) -> String {
        let (program, value_of) = (self.extraction.program, |name: &str| self.macro_value(name));
        let change = |name: &String| Some(value_of(name)? - &program.sizes.get(name)?.value.unwrap_or(0).into());
        let markers = program.units[unit].size_markers.iter().map(|(marker, name)| {
            format!("#define {marker} ({})\n", name.as_ref().and_then(change).unwrap_or_default())
        });
        let is_marked = |name: &str| {
            program.units.iter().any(|unit| unit.size_markers.values().flatten().any(|marked| marked == name))
        };
        let undefined = program.sizes.iter().filter(|(name, size)| size.value.is_none() && !is_marked(name));
        markers.chain(undefined.filter_map(|(name, _)| Some(format!("#define {name} {}\n", value_of(name)?)))).collect()
    }

    /// Fails if the data would not fit this machine, unless the run is sent elsewhere.
    pub fn check_memory(&self) -> Result<()> {
        let memory = crate::machine::calibrate::host_memory().filter(|_| self.options.launcher.is_empty());
        memory.filter(|memory| self.data_bytes > memory.0 * USABLE_MEMORY).map_or(Ok(()), |memory| {
            Err(Error::new(format!(
                "the data takes {}, and this machine has {memory} of memory",
                Bytes(self.data_bytes)
            ))
            .help("use smaller sizes"))
        })
    }

    /// The text of one unit with `edits`. Unless it is Fortran, it starts with the C `declarations`.
    fn source(&self, unit: usize, edits: &Edits, declarations: &str) -> String {
        let source = &self.extraction.program.units[unit];
        let (mut edits, mut headers) = (edits.clone(), String::new());
        self.put_sizes(&mut edits);
        // A bundle is built against the headers of another machine.
        if source.language == Language::Cpp || (self.is_portable && source.language == Language::C) {
            source
                .stand_ins
                .text
                .iter()
                .for_each(|range| edits.replace(Span { unit, start: range.start, end: range.end }, ""));
            let includes = source
                .stand_ins
                .headers
                .iter()
                .map(|name| format!("#if __has_include(<{name}>)\n#include <{name}>\n#endif\n"));
            headers = "#define _GNU_SOURCE 1\n".to_owned() + &includes.collect::<String>();
        }
        let declarations = match source.language {
            Language::Fortran => String::new(),
            _ => {
                format!("#ifdef __cplusplus\nextern \"C\" {{\n#endif\n{declarations}\n#ifdef __cplusplus\n}}\n#endif\n")
            }
        };
        format!(
            "{headers}{}{declarations}{}\n",
            self.size_definitions(unit),
            edits.apply(self.extraction.program, unit)
        )
    }

    /// What a selection of kernels may call the region at this line.
    fn names_of(&self, at: &Location) -> [String; 4] {
        let functions = self
            .extraction
            .program
            .functions
            .values()
            .filter(|function| function.at.file == at.file && function.at.line <= at.line);
        let function = functions.max_by_key(|function| function.at.line);
        let earlier = instrument::regions(self.extraction).into_iter().filter(|(_, other, placement)| {
            placement.is_parallel()
                && other.file == at.brief().file
                && (function.map_or(0, |function| function.at.line)..at.line).contains(&other.line)
        });
        let name = function.map_or("", |function| &function.name);
        [at.line.to_string(), at.brief().to_string(), name.to_owned(), format!("{name}_kernel{}", earlier.count())]
    }

    fn check_selection(&self) -> Result<()> {
        let (Selection::Only(chosen) | Selection::Except(chosen)) = &self.options.kernels else { return Ok(()) };
        let parallel =
            instrument::regions(self.extraction).into_iter().filter(|(.., placement)| placement.is_parallel());
        let statements = translate::statements_by_span(self.extraction.program);
        let known: Vec<String> = parallel
            .flat_map(|(span, at, _)| self.names_of(statements.get(&span).map_or(&at, |own| &own.at)))
            .collect();
        chosen
            .iter()
            .find(|name| !known.contains(name))
            .map_or(Ok(()), |name| Err(Error::unknown("parallel region", name, &known)))
    }

    /// Whether the user's selection of kernels leaves the region at this line on the host.
    fn stays(&self, at: &Location) -> bool {
        let names = self.names_of(at);
        match &self.options.kernels {
            Selection::All => false,
            Selection::Only(chosen) => !chosen.iter().any(|name| names.contains(name)),
            Selection::Except(chosen) => chosen.iter().any(|name| names.contains(name)),
        }
    }

    fn offloaded(&self, dialect: Dialect) -> Result<translate::Offloaded> {
        self.check_selection()?;
        let regions = instrument::regions(self.extraction);
        let size = |name: &str| {
            self.macro_value(name).and_then(Number::to_i64).or(self.extraction.program.sizes.get(name)?.value)
        };
        let timer = |span: Span| regions.iter().position(|(own, ..)| *own == span).map_or(0, |place| place + 1);
        let choices = Choices {
            dialect,
            launch: self.options.predict.launch,
            size: &size,
            timer: &timer,
            stays: &|at| self.stays(at),
        };
        translate::offload(self.extraction, &choices)
    }

    /// The program with its loops parallel, or with no directive at all.
    pub fn recipe(&self, is_parallel: bool) -> Result<Recipe> {
        let (program, entry) = (self.extraction.program, self.extraction.run.entry);
        let (mut edits, prototypes, device) = match self.options.backend {
            _ if !is_parallel => (translate::to_sequential(program), String::new(), None),
            None => (translate::to_host_openmp(self.extraction)?, String::new(), None),
            Some(dialect) => self
                .offloaded(dialect)
                .map(|offloaded| (offloaded.edits, offloaded.prototypes, Some((dialect, offloaded.files))))?,
        };
        let driver = if self.is_whole() { String::new() } else { driver::write(self)? };
        let (mut endings, mut support) = (vec![String::new(); program.units.len()], String::new());
        if self.has(Language::Fortran) {
            fortran::add_probes(self, &mut edits);
            if !self.is_whole() {
                endings[entry.span.unit].clone_from(&program.adapters[&entry.span]);
                program.functions.get("main").into_iter().for_each(|main| edits.replace_whole(main.span, "\n"));
                support = driver;
            }
        } else {
            endings = instrument::add_probes(self, &mut edits);
            endings[entry.span.unit] += &format!("#undef main\n{driver}");
        }
        let own_main = if self.is_whole() { "" } else { "#define main __tremula_replaced_main\n" };
        let declarations = format!("{own_main}{prototypes}{}", instrument::DECLARATIONS);
        let text = |unit: usize| self.source(unit, &edits, &declarations) + &endings[unit];
        let name = if is_parallel { "parallel" } else { "sequential" };
        Ok(Recipe { device, ..self.recipe_of(name, &text, Some(format!("{RUNTIME}{support}"))) })
    }

    /// Builds that program.
    pub fn build(&self, is_parallel: bool) -> Result<PathBuf> {
        self.recipe(is_parallel)?.build(self.folder.path()).map_err(|error| {
            // A fault of the program's own is best shown without anything added to it.
            let plain = self.recipe_of("plain", &|unit| self.source(unit, &Edits::default(), ""), None);
            plain.build(self.folder.path()).err().unwrap_or_else(|| match error.location() {
                Some(_) => Error::new(format!("the translated program does not build: {}", error.message())),
                None => error,
            })
        })
    }

    /// Builds the program with `edits`, which raise this many counters; it prints them as it ends.
    pub fn build_counting(&self, edits: Edits, counters: usize) -> Result<PathBuf> {
        let text = |unit: usize| self.source(unit, &edits, "extern long __tremula_counts[];");
        self.recipe_of("counting", &text, Some(format!("#define COUNTERS {counters}\n{RUNTIME}")))
            .build(self.folder.path())
    }

    pub fn has(&self, language: Language) -> bool {
        self.extraction.program.units.iter().any(|unit| unit.language == language)
    }

    fn recipe_of(&self, name: &'static str, text: &dyn Fn(usize) -> String, runtime: Option<String>) -> Recipe {
        let program = self.extraction.program;
        let (compiler, own_flags) = if self.has(Language::Fortran) {
            (Compiler::FORTRAN, &["-ffree-line-length-none", "-fallow-argument-mismatch"][..])
        } else if self.has(Language::Cpp) {
            (Compiler::CPP, &["-fpermissive", "-D_Bool=bool"][..])
        } else {
            (Compiler::C, &["-fcommon"][..])
        };
        let source = |unit: usize| {
            let extension = match program.units[unit].language {
                Language::Fortran => "F90",
                _ if compiler == Compiler::CPP => "cpp",
                _ => "c",
            };
            (format!("{name}-{unit}.{extension}"), text(unit))
        };
        // What has been preprocessed must not be included or defined again.
        let flags = self.options.predict.flags.as_slice();
        let is_for_preprocessor = |place: usize| {
            flags[place].starts_with("-D")
                || flags[place] == "-include"
                || (place > 0 && matches!(flags[place - 1].as_str(), "-D" | "-include"))
        };
        let model = (self.data_bytes > SMALL_MODEL_LIMIT && cfg!(target_arch = "x86_64")).then_some("-mcmodel=medium");
        let kept = (0..flags.len()).filter(|place| !is_for_preprocessor(*place)).map(|place| flags[place].as_str());
        let flags = kept.chain(own_flags.iter().copied()).chain(model).map(str::to_owned).collect();
        Recipe {
            name,
            compiler,
            sources: translate::build_order(program).into_iter().map(source).collect(),
            flags,
            runtime,
            device: None,
        }
    }
}
