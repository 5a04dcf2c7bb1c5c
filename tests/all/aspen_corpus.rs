//! Agreement with ORNL's Aspen tools on their own models.

use std::path::{Path, PathBuf};

use tremula::aspen::{parse, read};
use tremula::count::count;
use tremula::flow::{Application, Settings};
use tremula::machine::{AspenMachine, Machine};
use tremula::predict::{Options, predict};
use tremula::sym::Number;

use crate::support::{rows, shared};

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|extension| extension == "aspen"))
        .collect()
}

#[test]
#[ignore = "needs ../shared"]
fn every_reference_value_agrees() {
    let table = rows(&shared("aspen/expected.tsv"));
    let corpus = shared("aspen/corpus");
    let mut faults = Vec::new();
    for row in &table {
        let settings: Settings = row["params"]
            .split([',', ';', ' '])
            .filter_map(|pair| pair.split_once('='))
            .map(|(name, value)| (name.to_owned(), Number::parse(value).unwrap()))
            .collect();
        let found =
            Application::read(&corpus.join(&row["app"])).and_then(|application| match row["quantity"].as_str() {
                "runtime" => {
                    let machine = Machine::Aspen(AspenMachine::read(&corpus.join(&row["machine"]))?);
                    Ok(predict(
                        &application,
                        &settings,
                        &machine,
                        &Options { socket: Some(row["socket"].clone()), ..Options::default() },
                    )?
                    .seconds
                    .0)
                }
                "memory" => Ok(count(&application, &settings, &[])?.memory.value.unwrap().to_f64()),
                resource => Ok(count(&application, &settings, &[tremula::count::Filter::parse(resource)])?.total
                    [resource]
                    .value
                    .as_ref()
                    .unwrap()
                    .to_f64()),
            });
        let wanted: f64 = row["value"].parse().unwrap();
        if !found.as_ref().is_ok_and(|found| (found - wanted).abs() <= 1e-9 * wanted.abs()) {
            faults.push(format!(
                "{} {} {} {} {}: {found:?}, not {wanted}",
                row["app"], row["machine"], row["socket"], row["params"], row["quantity"]
            ));
        }
    }
    assert_eq!(table.len(), 2631);
    assert!(faults.is_empty(), "{} rows differ:\n{}", faults.len(), faults[..faults.len().min(30)].join("\n"));
}

#[test]
#[ignore = "needs ../shared"]
fn printing_then_parsing_changes_nothing() {
    let mut refused = Vec::new();
    for path in files(&shared("aspen/corpus")) {
        match read(&path) {
            Ok(document) => assert_eq!(parse(&document.to_string(), &path).unwrap(), document, "{}", path.display()),
            Err(error) => refused.push(format!(
                "{}: {}",
                path.strip_prefix(shared("aspen/corpus")).unwrap().display(),
                error.message()
            )),
        }
    }
    refused.sort();
    // The original refuses the same files at the same tokens.
    insta::assert_snapshot!(refused.join("\n"), @r"
    compass/probes/callsize.aspen: syntax error at `kernel`
    compass/probes/guard.aspen: syntax error at `param`
    compass/probes/tiled.aspen: syntax error at `kernel`
    compass/probes/triangular.aspen: syntax error at `kernel`
    ornl/coevp/CoEVP-driver.aspen: syntax error at `{`
    ornl/examples/exec_names.aspen: syntax error at `firstblock`
    ornl/lulesh/lulesh-old.aspen: syntax error at `kernel`
    ");
}
