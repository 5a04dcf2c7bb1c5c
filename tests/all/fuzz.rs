//! Damaged copies of good input give a result or an error: never a panic, and no time that is NaN or negative.
//!
//! The damage is seeded. `ROUNDS` sets how many copies are tried of each sample, and `SEED` the first seed.

use std::path::Path;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tremula::error::Result;
use tremula::explore::{Budget, Cost, Study, Sweep, Timings};
use tremula::flow::{Application, Settings};
use tremula::machine::calibrate::Silent;
use tremula::machine::{Change, Machine};
use tremula::project::Input;
use tremula::translate::{Dialect, Target, translate};
use tremula::vary::Axis;

use crate::support::Folder;

const NUMBERS: [&str; 12] = [
    "0",
    "-1",
    "1",
    "2",
    "0.5",
    "1e-30",
    "1e18",
    "1e300",
    "4294967295",
    "9223372036854775807",
    "99999999999999999999",
    "n",
];
const MARKS: [&str; 22] =
    ["(", ")", "[", "]", "{", "}", ",", ":", ";", "=", "*", "/", "-", "^", "%", "<", "\"", "&", "\n", " ", "é", "."];

const DIRECTIVES_IN_C: &str = "struct p { float x[3]; int k; };\nstatic double g(double v, int k) { return k % 2 ? v / 3 : -v; }\n\
    void k(int n, double *a, struct p *b) {\ndouble s = 0;\n#pragma acc data copy(a[0:n]) copyin(b[1:n/2])\n{\n\
    #pragma acc parallel loop gang vector_length(64) tile(4, 8) reduction(+:s) async(1)\n\
    for (int i = 1; i < n; i += 2) for (int j = n; j >= i; j--) s += g(a[i * 3 + j], j) * b[i >> 1].x[2];\n#pragma acc wait(1)\n}\n\
    #pragma omp parallel for schedule(dynamic, 4) collapse(1) num_threads(3)\nfor (long i = 0; i < n - 1; i++) { if (a[i] > 2) continue; a[b[i].k] = s; }\n\
    #pragma aspen control loop(n / 4) flops(3:traits(dp))\nfor (int w = 1; w < n; w *= 2) switch (w) { case 4: a[w] = 1; break; default: a[0] += 2; }\n}\n";
const DIRECTIVES_IN_FORTRAN: &str = "subroutine k(n, a, b)\ninteger, intent(in) :: n\nreal(8) :: a(0:n, 3), b(n), s\ninteger :: i, j\ns = 0\n\
    !$acc parallel loop collapse(2) &\n!$acc& copy(a(1:n, :)) reduction(max:s)\ndo j = 1, 3\ndo i = n, 2, -2\ns = max(s, a(i - 1, j) ** 2)\nend do\nend do\n\
    where (b > 1) b = a(1:n, 2) / 4\n!$omp parallel do\ndo i = 1, n / 3\nif (mod(i, 2) == 0) b(i) = sum(a(i, :))\nend do\nend subroutine\n";
const BY_HAND: &str = "model m {\nparam n = 100 in 1 .. 1000\nparam w = max(n / 8, 2) ^ 2\ndata a as Matrix(n, n, 8)\n\
    kernel step(param k) { execute [n] { flops [k * log2(w)] as dp, simd\nloads [8 * n] from a as stride(16) } }\n\
    kernel main { iterate [3] { call step(2) }\nmap [w] { execute { stores [n] of size [4] to a\nintracomm [w] as copyin } }\n\
    if (n > 5) { call step(n) } }\n}\n";

fn damaged(text: &str, random: &mut StdRng) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let letters: Vec<char> = text.chars().collect();
    let mut tokens: Vec<String> = letters.chunk_by(|a, b| is_word(*a) && is_word(*b)).map(String::from_iter).collect();
    let places =
        |test: fn(char) -> bool| (0..tokens.len()).filter(|place| tokens[*place].starts_with(test)).collect::<Vec<_>>();
    let (numbers, words) = (places(|first| first.is_ascii_digit()), places(char::is_alphabetic));
    for _ in 0..random.random_range(1..3) {
        let place = random.random_range(0..tokens.len());
        let [number, word, other] = [&numbers, &words, &words].map(|places| *places.choose(random).unwrap_or(&place));
        match random.random_range(0..12) {
            0..6 => tokens[number] = (*NUMBERS.choose(random).unwrap()).to_owned(),
            6 | 7 => tokens[word] = tokens[other].clone(),
            8 => tokens[place] = (*MARKS.choose(random).unwrap()).to_owned(),
            9 => tokens[place] += MARKS.choose(random).unwrap(),
            10 => tokens[place].clear(),
            _ => tokens[place..].iter_mut().for_each(String::clear),
        }
    }
    tokens.concat()
}

fn fuzz(name: &str, sample: &str, attempt: impl Fn(&Path, &str) -> Result<()>) {
    let setting = |name: &str, usual: u64| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let folder = Folder::with(name, sample);
    attempt(&folder.path(name), sample).unwrap();
    let fails = |seed: &u64| {
        let text = damaged(sample, &mut StdRng::seed_from_u64(*seed));
        std::fs::write(folder.path(name), &text).unwrap();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            attempt(&folder.path(name), &text).map_err(|error| error.render(false))
        }));
        let changed: Vec<&str> = text.lines().filter(|line| !sample.lines().any(|old| old == *line)).collect();
        outcome.inspect_err(|_| println!("{name}, seed {seed}: {changed:?}")).is_err()
    };
    let failed: Vec<u64> = (setting("SEED", 0)..).take(setting("ROUNDS", 25) as usize).filter(fails).collect();
    assert!(failed.is_empty(), "seeds {failed:?}");
}

fn sample(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn sized() -> Settings {
    Settings::from([("n".to_owned(), 200.into())])
}

fn stencil() -> Application {
    Application::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("models/stencil.aspen")).unwrap()
}

fn predicts(application: &Application, machine: &Machine) -> Result<()> {
    let prediction = tremula::predict::predict(application, &sized(), machine, &Default::default())?;
    let parts = prediction.regions.iter().map(|region| region.seconds.0).chain(prediction.fill_bytes.values().copied());
    assert!(
        parts.chain([prediction.seconds.0, prediction.kernel_seconds.0]).all(|part| part.is_finite() && part >= 0.0)
    );
    assert!(!tremula::report::prediction::text(&prediction, None).contains("NaN"));
    Ok(())
}

fn shipped() -> [Machine; 2] {
    ["default-host", "v100"].map(|name| Machine::load(&[name], &[], &Silent).unwrap())
}

fn counts_and_predicts(application: &Application, machines: &[Machine]) -> Result<()> {
    let counts = tremula::count::count(application, &sized(), &[])?;
    assert!(
        !application.is_generated()
            || counts.total.values().flat_map(|amount| &amount.value).all(|value| !value.is_negative())
    );
    machines.iter().try_for_each(|machine| predicts(application, machine))
}

fn fuzz_source(name: &str, text: &str) {
    let machines = shipped();
    fuzz(name, text, |path, _| {
        let sources = Input::new([path]).sources()?;
        let extraction = sources.extract()?;
        for target in [Target::OpenMp, Target::OpenAcc, Target::Kernels(Dialect::OpenCl)] {
            drop(translate(&extraction, target, &Settings::new(), Default::default()));
        }
        counts_and_predicts(&Application::new(extraction.model.clone())?, &machines)
    });
}

#[test]
fn c_source() {
    fuzz_source("k.c", DIRECTIVES_IN_C);
    fuzz_source("k.cpp", DIRECTIVES_IN_C);
}

#[test]
fn fortran_source() {
    fuzz_source("k.f90", DIRECTIVES_IN_FORTRAN);
}

#[test]
fn aspen_models() {
    let machines = shipped();
    for text in [BY_HAND, &sample("models/stencil.aspen")] {
        fuzz("m.aspen", text, |path, _| counts_and_predicts(&Application::read(path)?, &machines));
    }
}

#[test]
fn machines() {
    let (application, exported) = (stencil(), Folder::new().text("machine export default-host"));
    let configs = [
        "simulators/ddr4-2933.ini",
        "simulators/gem5.ini",
        "simulators/gpgpusim.config",
        "default-host.yaml",
        "v100.yaml",
    ];
    for (name, text) in
        configs.map(|name| (name, sample(&format!("machines/{name}")))).into_iter().chain([("m.aspen", exported)])
    {
        fuzz(name, &text, |path, _| predicts(&application, &Machine::load(&[path.to_str().unwrap()], &[], &Silent)?));
    }
}

#[test]
fn option_values_and_timings() {
    let (application, [machine, _], settings, options) = (stencil(), shipped(), sized(), Default::default());
    let study = Study { application: &application, settings: &settings, machine: &machine, options: &options };
    let failed = tremula::error::Error::new;
    fuzz("options", "l2.size=64KiB..2MiB:3:log\nl1.ways=4\n16GiB\n2 * max(cores, 3) ^ 2 / l2.size", |_, text| {
        let line = |place: usize| text.lines().nth(place).unwrap_or_default();
        predicts(&application, &machine.changed(&[line(1).parse::<Change>().map_err(failed)?])?)?;
        line(2).parse::<Budget>().map_err(failed)?;
        Cost::new(line(3), &Sweep::new(study, &[line(0).parse::<Axis>().map_err(failed)?])?).map(drop)
    });
    fuzz("t.csv", "n;\"Time (ms)\"\n1.000;2,5\n\n20;0,25\n", |path, _| Timings::read(path)?.times().map(drop));
}
