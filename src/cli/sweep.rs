//! `sweep` and `pareto`.

use std::io::IsTerminal;
use std::path::Path;

use clap::Args;
use tremula::error::Result;
use tremula::explore::{self, Cost, Design, Front, Row};
use tremula::files::Draft;
use tremula::machine::calibrate::Progress;
use tremula::report;
use tremula::report::sweep::{Format, View};
use tremula::vary::Axis;

use super::output::{Bar, check_target, print};
use super::question::{Loaded, Question};

/// A sweep shows its progress once it has run this long.
const PATIENCE: std::time::Duration = std::time::Duration::from_millis(500);
/// How many designs a plot of the front shows behind it.
const PLOTTED_DESIGNS: usize = 1500;

#[derive(Args)]
pub struct Sweep {
    /// The values of a parameter or machine key: KEY=a,b,c or KEY=lo..hi[:points][:log]; repeats form a grid
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<Axis>,
    #[command(flatten)]
    question: Question,
}

/// Gives `take` the rows of each sweep, with the sweep's number.
fn run_all(sweeps: &[explore::Sweep], has_bar: bool, take: &mut dyn FnMut(usize, &[Row]) -> Result<()>) -> Result<()> {
    let (bar, start, total) =
        (Bar::default(), std::time::Instant::now(), sweeps.iter().map(|sweep| sweep.grid.points() as u64).sum());
    let mut done = 0;
    let outcome = sweeps.iter().enumerate().try_for_each(|(place, sweep)| {
        sweep.run(&mut |rows| {
            done += rows.len() as u64;
            if has_bar && start.elapsed() > PATIENCE {
                bar.update("sweeping", done, total);
            }
            take(place, rows)
        })
    });
    bar.finish();
    outcome
}

impl Sweep {
    fn sweeps<'a>(&self, loaded: &'a Loaded) -> Result<Vec<explore::Sweep<'a>>> {
        loaded.studies().map(|study| explore::Sweep::new(study, &self.vary)).collect()
    }

    pub fn run(self) -> Result<()> {
        let (loaded, formats) = (self.question.load(&self.vary)?, &self.question.views.formats);
        let sweeps = self.sweeps(&loaded)?;
        let mut view = View::new(&sweeps);
        let format = if formats.json {
            Format::Json
        } else if formats.is_text() {
            Format::Text
        } else {
            Format::Csv
        };
        let path = formats.csv.as_deref().filter(|path| *path != Path::new("-"));
        let mut file = path
            .map(|path| check_target(path, "", &self.question.input.paths).and_then(|()| Draft::new(path)))
            .transpose()?;
        // Rows that go to a file are not also listed.
        let lists_rows = file.is_none() || formats.json;
        let mut write = |text: &dyn Fn(Format) -> String| {
            file.iter_mut().try_for_each(|file| file.add(text(Format::Csv).as_bytes()))?;
            if lists_rows { print(&text(format)) } else { Ok(()) }
        };
        write(&|format| view.opening(format))?;
        run_all(&sweeps, !(lists_rows && std::io::stdout().is_terminal()), &mut |sweep, rows| {
            view.sample(sweep, rows);
            write(&|format| view.rows(format, sweep, rows))
        })?;
        write(&|format| view.closing(format))?;
        file.map(Draft::finish).transpose()?;
        if !lists_rows {
            print(&report::Answer { tables: Vec::new(), ..view.answer() }.text())?;
        }
        if self.question.views.are_drawn() {
            self.question.draw(&view.answer(), &sweeps[0].last, &loaded)?;
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Pareto {
    /// What a design costs, from its machine keys and `seconds`, such as "40 * cores + l3.size / 1MiB"
    #[arg(long, value_name = "FORMULA", default_value = "price", allow_hyphen_values = true)]
    cost: String,
    #[command(flatten)]
    sweep: Sweep,
}

impl Pareto {
    pub fn run(self) -> Result<()> {
        let loaded = self.sweep.question.load(&self.sweep.vary)?;
        let sweeps = self.sweep.sweeps(&loaded)?;
        let costs = sweeps.iter().map(|sweep| Cost::new(&self.cost, sweep)).collect::<Result<Vec<_>>>()?;
        let (mut front, mut others) = (Front::default(), Vec::new());
        let every = (sweeps[0].grid.points() * sweeps.len()).div_ceil(PLOTTED_DESIGNS) | 1;
        run_all(&sweeps, true, &mut |sweep, rows| {
            for row in rows {
                let cost = costs[sweep].of(row)?;
                others.extend((row.place % every == 0).then_some((cost, row.seconds.0)));
                front.offer(Design { machine: sweeps[sweep].study.machine.name().to_owned(), row: row.clone(), cost });
            }
            Ok(())
        })?;
        self.sweep.question.show(&report::designs::front(&sweeps, &front, others, &self.cost), &sweeps[0].last, &loaded)
    }
}
