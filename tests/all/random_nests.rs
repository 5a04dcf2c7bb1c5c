//! Counts of random loop nests against running them.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tremula::aspen::{Document, parse};
use tremula::count::count;
use tremula::flow::{Application, Settings};
use tremula::project::Input;

use crate::support::Folder;

const INDICES: [&str; 3] = ["i", "j", "k"];
const SIZES: [(i64, i64); 5] = [(0, 3), (1, 1), (7, 2), (12, 19), (23, 8)];

/// An affine form of the sizes and the first `depth` indices.
fn affine(depth: usize) -> impl Strategy<Value = String> {
    let size = prop::sample::select(vec!["0", "0", "n", "n", "m", "n - m", "n / 2", "2 * m"]);
    (size, -3..5_i32, prop::collection::vec(prop::sample::select(vec![0, 0, 0, 1, 1, -1, 2]), depth)).prop_map(
        |(size, constant, factors)| {
            let terms = factors
                .iter()
                .zip(INDICES)
                .filter(|(factor, _)| **factor != 0)
                .map(|(factor, index)| format!(" + ({factor}) * {index}"));
            format!("({size} + ({constant}){})", terms.collect::<String>())
        },
    )
}

fn bound(depth: usize) -> impl Strategy<Value = String> {
    (affine(depth), affine(depth), 0..8).prop_map(|(a, b, form)| match form {
        0 => format!("MIN({a}, {b})"),
        1 => format!("MAX({a}, {b})"),
        2 => format!("least({a}, {b})"),
        _ => a,
    })
}

#[derive(Clone, Debug)]
struct Loop {
    index: &'static str,
    first: String,
    last: String,
    step: i32,
    is_strict: bool,
}

fn header(depth: usize) -> impl Strategy<Value = Loop> {
    (bound(depth), bound(depth), prop::sample::select(vec![1, 1, 1, 2, 3, 8, -1, -1, -2]), any::<bool>(), 0..5)
        .prop_map(move |(first, last, step, is_strict, form)| {
            let index = INDICES[depth];
            match depth.checked_sub(1).map(|outer| INDICES[outer]) {
                Some(tile) if form == 0 => Loop {
                    index,
                    first: tile.to_owned(),
                    last: format!("MIN({tile} + 8, n)"),
                    step: 1,
                    is_strict: true,
                },
                _ if form == 1 => {
                    Loop { index, first: "0".to_owned(), last: "n".to_owned(), step: i32::abs(step), is_strict }
                }
                _ if step < 0 => Loop { index, first: format!("n + {first}"), last, step, is_strict },
                _ => Loop { index, first, last: format!("m + {last}"), step, is_strict },
            }
        })
}

fn guard(depth: usize) -> impl Strategy<Value = String> {
    let test = move || {
        (affine(depth), affine(depth), 2..5, 0..7).prop_map(|(a, b, modulus, form)| match form {
            0 => format!("{a} < {b}"),
            1 => format!("{a} == {b}"),
            2 => format!("{a} != {b}"),
            3 => format!("REM({a}, {modulus}) == 0"),
            4 => format!("REM({a}, {modulus}) == 1"),
            5 => format!("REM({a}, {modulus}) != 0"),
            _ => format!("{a} >= {b}"),
        })
    };
    (test(), test(), 0..7).prop_map(|(a, b, form)| match form {
        0 => format!("{a} && {b}"),
        1 => format!("{a} || {b}"),
        2..=4 => a,
        _ => "1 == 1".to_owned(),
    })
}

/// Three loops, with a guard around the innermost and another inside it.
type Nest = ([Loop; 3], String, String);

fn nests(count: usize) -> Vec<Nest> {
    let mut runner = TestRunner::deterministic();
    let strategy = ((header(0), header(1), header(2)).prop_map(<[Loop; 3]>::from), guard(2), guard(3));
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn in_c(name: &str, ([outer, middle, inner], around, inside): &Nest) -> String {
    let head = |Loop { index, first, last, step, is_strict }: &Loop| {
        let relation = format!("{}{}", if *step > 0 { "<" } else { ">" }, if *is_strict { "" } else { "=" });
        format!("for (int {index} = {first}; {index} {relation} {last}; {index} += {step})")
    };
    format!(
        "void {name}(int n, int m, double *a) {{ double s = 0; {} {{ STORE; {} if ({around}) {} if ({inside}) FLOP; else LOAD; }} }}\n",
        head(outer),
        head(middle),
        head(inner)
    )
}

const PRELUDE: &str = "#define MIN(a, b) ((a) < (b) ? (a) : (b))\n#define MAX(a, b) ((a) > (b) ? (a) : (b))\n#define REM(a, b) ((a) % (b))\n\
    static int least(int a, int b) { if (a < b) return a; return b; }\n";

/// The flops, load bytes and store bytes of each nest at each size, by running it.
fn by_running(nests: &[Nest]) -> Vec<Vec<i64>> {
    let mut source = format!(
        "#include <stdio.h>\nlong f, l, w;\n#define FLOP f++\n#define LOAD l += 8\n#define STORE w += 8\n{PRELUDE}"
    );
    nests.iter().enumerate().for_each(|(number, nest)| source += &in_c(&format!("nest{number}"), nest));
    source += "int main(void) {\n";
    for (number, (n, m)) in (0..nests.len()).flat_map(|number| SIZES.map(|size| (number, size))) {
        writeln!(source, "f = l = w = 0; nest{number}({n}, {m}, 0); printf(\"%ld %ld %ld\\n\", f, l, w);").unwrap();
    }
    let output = Folder::with("run.c", source + "}\n").compile_and_run("cc", &["run.c"]);
    output.lines().map(|line| line.split(' ').map(|count| count.parse().unwrap()).collect()).collect()
}

/// Checks a model, saved and read back, at every size.
fn check(application: &Application, expected: &[Vec<i64>], source: &str) {
    let Document::Model(saved) = parse(&application.model().to_string(), "saved.aspen".as_ref()).unwrap() else {
        panic!()
    };
    assert_eq!(&saved, application.model());
    for ((n, m), expected) in SIZES.iter().zip(expected) {
        let counts =
            count(application, &Settings::from([("n".to_owned(), (*n).into()), ("m".to_owned(), (*m).into())]), &[])
                .unwrap();
        let found = ["flops", "load_bytes", "store_bytes"]
            .map(|key| counts.total[key].value.as_ref().unwrap().to_i64().unwrap());
        assert_eq!(found, expected[..], "n = {n}, m = {m}\n{source}");
        assert_eq!(counts.assumptions, [], "{source}");
    }
}

fn sizes() -> usize {
    SIZES.len()
}

#[test]
fn counts_equal_those_of_running_the_loops() {
    let nests = nests(std::env::var("NESTS").map_or(40, |count| count.parse().unwrap()));
    for (nest, expected) in nests.iter().zip(by_running(&nests).chunks(sizes())) {
        let source = in_c("nest", nest);
        let folder = Folder::with(
            "nest.c",
            format!("#define FLOP s *= 2\n#define LOAD s = a[0]\n#define STORE a[0] = s\n{PRELUDE}{source}"),
        );
        let mut input = Input::new([folder.path("nest.c")]);
        input.extract.entry = Some("nest".to_owned());
        check(&input.application().unwrap(), expected, &source);
    }
}

fn in_fortran(([outer, middle, inner], around, inside): &Nest) -> String {
    let head = |Loop { index, first, last, step, is_strict }: &Loop| {
        format!("do {index} = {first}, {last} - ({}), {step}", if *is_strict { step.signum() } else { 0 })
    };
    let source = format!(
        "subroutine nest(n, m, a)\nreal(8) a(1), s\n{}\na(1) = s\n{}\nif ({around}) then\n{}\nif ({inside}) then\ns = s * 2\nelse\ns = a(1)\nend if\nend do\nend if\nend do\nend do\nend\n",
        head(outer),
        head(middle),
        head(inner)
    );
    let spellings = [("&&", ".and."), ("||", ".or."), ("!=", "/="), ("REM", "mod"), ("least", "min")];
    spellings.into_iter().fold(source, |source, (c, fortran)| source.replace(c, fortran))
}

#[test]
fn fortran_counts_equal_those_of_running_the_same_loops_in_c() {
    let nests = nests(std::env::var("NESTS").map_or(20, |count| count.parse().unwrap()));
    for (nest, expected) in nests.iter().zip(by_running(&nests).chunks(sizes())) {
        let (source, folder) = (in_fortran(nest), Folder::new());
        let folder = folder.and("nest.f90", &source);
        check(&Input::new([folder.path("nest.f90")]).application().unwrap(), expected, &source);
    }
}
