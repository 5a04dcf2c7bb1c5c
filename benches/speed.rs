//! Times each command and the library, on small and large inputs: `cargo bench`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use divan::Bencher;
use divan::counter::ItemsCount;
use tremula::explore::{Study, Sweep};
use tremula::flow::{Application, Settings};
use tremula::machine::Machine;
use tremula::machine::calibrate::Silent;
use tremula::project::Input;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const KERNEL: &str = "models/suite/seven_point.c";
const LINES_OF_A_FUNCTION: usize = 10;
static SCRATCH: LazyLock<PathBuf> = LazyLock::new(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("speed"));

fn main() {
    divan::main();
}

fn saved(name: &str, text: &str) -> String {
    tremula::files::write(&SCRATCH.join(name), text).unwrap();
    SCRATCH.join(name).display().to_string()
}

/// A program of about `lines` lines: functions that differ, each with a parallel and a serial loop.
fn long_program(lines: usize) -> String {
    let function = |k: usize| {
        format!(
            "void f{k}(int n, double *a, double *b)\n{{\n#pragma omp parallel for\nfor (int i = 1; i < n - 1; i++)\n  b[i] = a[i - 1] + {k}.5 * a[i + 1];\nfor (int i = 0; i < n; i += {})\n  a[i] += b[i];\n}}\n\n",
            k % 7 + 1
        )
    };
    let count = lines / LINES_OF_A_FUNCTION;
    let calls: String = (0..count).map(|k| format!("f{k}(n, a, b);\n")).collect();
    saved(
        &format!("long{lines}.c"),
        &format!(
            "{}void all(int n, double *a, double *b) {{\n{calls}}}\n",
            (0..count).map(function).collect::<String>()
        ),
    )
}

/// `depth` functions, each of which calls the one below twice.
fn deep_program(depth: usize) -> String {
    let levels: String =
        (1..=depth).map(|k| format!("void f{k}(int n, double *a) {{ f{0}(n, a); f{0}(n, a); }}\n", k - 1)).collect();
    saved(
        &format!("deep{depth}.c"),
        &format!("void f0(int n, double *a) {{ for (int i = 0; i < n; i++) a[i] += 1; }}\n{levels}"),
    )
}

fn run(program: &str, arguments: &str) {
    let status = Command::new(program).args(arguments.split(' ')).stdout(Stdio::null()).stderr(Stdio::null()).status();
    assert!(status.unwrap().success(), "{program} {arguments}");
}

fn tremula(arguments: &str) {
    let arguments = arguments.replace("KERNEL", KERNEL).replace("SCRATCH", &SCRATCH.display().to_string());
    run(env!("CARGO_BIN_EXE_tremula"), &arguments);
}

#[divan::bench_group(sample_size = 1, sample_count = 30, max_time = 3)]
mod commands {
    use super::*;

    #[divan::bench]
    fn the_compiler() {
        run("cc", &format!("-O3 -march=native -fopenmp -c {KERNEL} -o /dev/null"));
    }

    #[divan::bench(args = [
        "model KERNEL",
        "count KERNEL",
        "predict KERNEL -m epyc-9654 -p n=20",
        "predict KERNEL -m epyc-9654 -p n=1e5",
        "predict KERNEL -m a100 -p n=500",
        "predict KERNEL -m a100 -p n=500 --report SCRATCH/report",
        "sweep KERNEL -m epyc-9654 --vary n=10..1009:1000",
        "solve KERNEL -m epyc-9654 --largest n --within 1s",
        "solve KERNEL -m a100 --break-even n",
        "compare KERNEL -m epyc-9654 -m a100 -p n=500",
        "diff KERNEL models/suite/divergence.c -m a100 -p n=500",
        "sensitivity KERNEL -m epyc-9654 -p n=500",
        "pareto KERNEL -m epyc-9654 -p n=500 --vary cores=1..96:96 --cost cores",
        "launches KERNEL -m a100 -p n=500",
        "fit models/relax.c -m epyc-9654 --timings models/relax.csv",
        "translate KERNEL --to cuda -o SCRATCH/cuda",
        "verify KERNEL -m default-host --threads 2 -p n=20 --measure-for 1ms",
        "machine show machines/simulators/gpgpusim.config",
    ])]
    fn one_kernel(arguments: &str) {
        tremula(arguments);
    }

    #[divan::bench]
    fn profile(bencher: Bencher) {
        let path = saved(
            "steps.c",
            "#include <stdlib.h>\nint main(void) { double x = 1; while (x < 1e6) x *= 1 + drand48(); return 0; }\n",
        );
        bencher.bench(|| tremula(&format!("profile {path} -o SCRATCH/steps.json")));
    }

    #[divan::bench(args = [1_000, 10_000, 100_000])]
    fn predict_lines(bencher: Bencher, lines: usize) {
        let path = long_program(lines);
        bencher.counter(ItemsCount::new(lines)).bench(|| tremula(&format!("predict {path} -m epyc-9654 -p n=1e6")));
    }

    #[divan::bench(args = [10, 20, 60])]
    fn predict_depth(bencher: Bencher, depth: usize) {
        let path = deep_program(depth);
        bencher.bench(|| tremula(&format!("predict {path} -m epyc-9654 -p n=1e6")));
    }
}

#[divan::bench_group(max_time = 2)]
mod library {
    use super::*;

    fn application() -> Application {
        Input::new([KERNEL]).application().unwrap()
    }

    fn machine(name: &str) -> Machine {
        let path = SCRATCH.join("machine.aspen").display().to_string();
        if name == "aspen" {
            tremula(&format!("machine export epyc-9654 -o {path}"));
        }
        Machine::load(&[if name == "aspen" { &path } else { name }], &[], &Silent).unwrap()
    }

    fn sized(size: i64) -> Settings {
        Settings::from([("n".to_owned(), size.into())])
    }

    #[divan::bench(args = [10, 10_000])]
    fn extract_lines(bencher: Bencher, lines: usize) {
        let sources = Input::new([long_program(lines)]).sources().unwrap();
        bencher.counter(ItemsCount::new(lines)).bench_local(|| sources.extract().unwrap().model);
    }

    #[divan::bench(args = [20, 100_000])]
    fn count(bencher: Bencher, size: i64) {
        let application = application();
        bencher.bench(|| tremula::count::count(&application, &sized(size), &[]).unwrap());
    }

    #[divan::bench(args = [("epyc-9654", 20), ("epyc-9654", 100_000), ("a100", 500), ("aspen", 500)])]
    fn predict(bencher: Bencher, (name, size): (&str, i64)) {
        let (application, machine) = (application(), machine(name));
        bencher.bench(|| tremula::predict::predict(&application, &sized(size), &machine, &Default::default()).unwrap());
    }

    #[divan::bench(args = [("epyc-9654", "n=10..4009:4000"), ("epyc-9654", "clock=1GHz..4GHz:4000"), ("aspen", "n=10..1e6:1e5")])]
    fn sweep(bencher: Bencher, (name, axis): (&str, &str)) {
        let (application, machine, settings, options) = (application(), machine(name), sized(500), Default::default());
        let study = Study { application: &application, settings: &settings, machine: &machine, options: &options };
        let sweep = Sweep::new(study, &[axis.parse().unwrap()]).unwrap();
        bencher.counter(ItemsCount::new(sweep.grid.points())).bench(|| sweep.run(&mut |_| Ok(())).unwrap());
    }
}
