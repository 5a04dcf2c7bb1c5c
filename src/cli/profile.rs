//! `profile`.

use std::path::PathBuf;

use clap::Args;
use tremula::error::Result;
use tremula::machine::calibrate::Progress;
use tremula::process;
use tremula::units::Seconds;
use tremula::verify::{self, Options};

use super::options::InputOptions;
use super::output::{Bar, deliver};

#[derive(Args)]
pub struct Profile {
    /// Writes the profile to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Stops the program after this long
    #[arg(long, value_name = "TIME", default_value = "600s")]
    time_limit: Seconds,
    #[command(flatten)]
    input: InputOptions,
    /// The program's arguments; {size} stands for the value of the parameter size
    #[arg(last = true, value_name = "ARGUMENTS")]
    arguments: Vec<String>,
}

impl Profile {
    pub fn run(self) -> Result<()> {
        let _ = ctrlc::set_handler(process::interrupt);
        let (sources, bar) = (self.input.input(&[])?.sources()?, Bar::default());
        let mut options = Options { arguments: self.arguments, time_limit: self.time_limit, ..Options::default() };
        options.predict.flags = self.input.cflags.clone();
        let profile =
            verify::profile(&sources.extract()?, &self.input.settings()?, &options, &|| bar.update("running", 0, 1));
        bar.finish();
        deliver(self.output.as_deref(), &format!("{:#}\n", serde_json::json!(profile?)), &self.input.paths)
    }
}
