//! `model` and `count`.

use std::path::PathBuf;

use clap::Args;
use tremula::count::{Filter, count};
use tremula::error::{Error, Result};
use tremula::explore::Study;
use tremula::flow::{Application, Evaluator, Settings, Symbolic};
use tremula::project::Input;
use tremula::vary::Axis;
use tremula::{openarc, predict, report};

use super::options::{InputOptions, RunOptions};
use super::output::{Formats, deliver, message, print};

#[derive(Args)]
pub struct Model {
    /// Writes the model to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Writes closed forms in place of loops, which ORNL's Aspen tools can evaluate
    #[arg(long)]
    flat: bool,
    /// As OpenARC's: 0 keeps the loops, 1 is --flat with `map` for the parallelism, 2 is --flat [default: 0]
    #[arg(long, value_name = "0..2", value_parser = clap::value_parser!(u8).range(0..=2), conflicts_with = "flat")]
    postprocessing: Option<u8>,
    /// The name of the model [default: the modelregion's label, else the entry's or the file's name]
    #[arg(long)]
    name: Option<String>,
    /// Writes into this folder, under the model's name or, for annotated source, the sources' own
    #[arg(long, value_name = "DIR")]
    outdir: Option<PathBuf>,
    /// Also prints the static call graph, for Graphviz
    #[arg(long)]
    callgraph: bool,
    /// For mode 4: the node that the program will run on
    #[arg(short, long, default_value = "gpu-node")]
    machine: String,
    /// For mode 4: the size that decides whether to offload [default: the only one without a value]
    #[arg(long, value_name = "NAME")]
    decide_by: Option<String>,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    run: RunOptions,
}

impl Model {
    /// Mode 4: the sources, offloading only at the sizes where that is predicted to pay.
    fn deciding_sources(
        &self,
        input: &Input,
        settings: &Settings,
        options: &predict::Options,
    ) -> Result<Vec<(PathBuf, String)>> {
        let sources = input.sources()?;
        let (application, node) =
            (Application::new(sources.extract()?.model)?, self.run.changes.load(&[&self.machine])?);
        let parameters = Evaluator::new(&application, settings, Symbolic::Unset)?.parameters();
        let unset: Vec<&String> =
            parameters.iter().filter(|parameter| parameter.value.is_none()).map(|parameter| &parameter.name).collect();
        let size = match (&self.decide_by, unset.as_slice()) {
            (Some(name), _) | (None, &[name]) => name,
            _ => {
                return Err(Error::new("it is not clear which size decides")
                    .help("name it with --decide-by, and give the others with -p"));
            }
        };
        let offloaded = Study { application: &application, settings, machine: &node, options };
        // An OpenACC region whose `if` fails runs on the one thread that meets it.
        let on_host = predict::Options {
            threads: options.threads.or(openarc::uses_openacc(sources.program()).then_some(1)),
            ..options.clone()
        };
        let crossings = Study { machine: &node.without_gpu()?, options: &on_host, ..offloaded }
            .crossings(&offloaded, size, None)?;
        offloaded
            .predict_at(&[offloaded.key(size)?], &[crossings[crossings.len() - 1].value as f64])?
            .assumptions
            .iter()
            .for_each(|assumption| message(&format!("note: {assumption}")));
        openarc::deciding_sources(sources.program(), size, &crossings, node.name())
    }

    pub fn run(self) -> Result<()> {
        let (axes, settings): (Vec<Axis>, _) =
            (self.decide_by.iter().map(|name| Axis::open(name)).collect(), self.input.settings()?);
        let (mut input, generation, options) =
            self.input.configured(&axes, |_| self.run.for_prediction(&self.input, &mut Default::default()))?;
        input.extract.name = self.name.clone().or(input.extract.name);
        let folder = self.outdir.clone().or(generation.folder).filter(|_| self.output.is_none());
        if self.callgraph || generation.call_graph {
            let graph = openarc::call_graph(&input.sources()?);
            let is_alone = folder.is_some()
                || self.output.as_ref().is_some_and(|path| path.as_os_str() != "-")
                || generation.mode == Some(0);
            print(&if is_alone { graph } else { graph.lines().map(|line| format!("// {line}\n")).collect() })?;
        }
        let files = match generation.mode {
            Some(0) => {
                message("note: mode 0 generates nothing");
                return Ok(());
            }
            Some(4) => self.deciding_sources(&input, &settings, &options)?,
            Some(1) => openarc::annotated_sources(&input.sources()?.extract()?, &settings)?,
            _ => {
                let application = input.application()?;
                Evaluator::new(&application, &settings, Symbolic::Unset)?;
                let model = match self.flat.then_some(2).or(self.postprocessing).or(generation.postprocessing) {
                    None | Some(0) => application.model_with(&settings)?,
                    Some(level) => tremula::flatten::flatten(&application, &settings, level == 1)?,
                };
                if self.flat && model.declarations.iter().any(|size| size.name.starts_with(tremula::flatten::FIXED)) {
                    message("warning: the counts have no closed form, so the flat model holds only for these sizes");
                }
                vec![(PathBuf::from(format!("{}.aspen", model.name)), report::model::text(&model))]
            }
        };
        let folder = folder.or_else(|| self.output.clone().filter(|path| files.len() > 1 || path.is_dir()));
        if folder.is_none() && files.len() > 1 {
            return Err(Error::new("several annotated files cannot go to standard output")
                .help("name a folder for them with --outdir"));
        }
        files.iter().try_for_each(|(name, text)| {
            let path = folder.as_ref().map(|folder| folder.join(name.file_name().unwrap_or_default()));
            path.iter().for_each(|path| message(&format!("writing {}", path.display())));
            deliver(path.or(self.output.clone()).as_deref(), text, &self.input.paths)
        })
    }
}

#[derive(Args)]
pub struct Count {
    /// Also counts a resource, or those of its uses that have some traits: bytes, flops:dp,simd
    #[arg(long = "resource", value_name = "NAME[:TRAITS]")]
    resources: Vec<String>,
    /// Also gives the memory in use and the parallelism of each kernel
    #[arg(long)]
    kernels: bool,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    formats: Formats,
}

impl Count {
    pub fn run(self) -> Result<()> {
        let (application, settings) = (self.input.input(&[])?.application()?, self.input.settings()?);
        let filters: Vec<Filter> = self.resources.iter().map(|text| Filter::parse(text)).collect();
        let counts = count(&application, &settings, &filters)?;
        let kernels = self.kernels.then(|| tremula::kernels::kernels(&application, &settings)).transpose()?;
        let text = || {
            Ok(report::counts::text(&counts)
                + &kernels.as_deref().map(report::counts::kernels_text).unwrap_or_default())
        };
        let json = || {
            let mut json = report::counts::json(&counts);
            kernels.iter().for_each(|kernels| json["kernels"] = serde_json::json!(kernels));
            json
        };
        self.formats.show(&self.input.paths, text, json, || report::counts::table(&counts))
    }
}
