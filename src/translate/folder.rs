//! Writes a program with kernels as a folder that builds by itself.

use std::collections::BTreeSet;

use super::{Choices, Dialect, Files, offload};
use crate::error::Result;
use crate::extract::Extraction;
use crate::flow::Settings;
use crate::ir::{Language, Program, Span};
use crate::predict::Launch;

pub(super) fn write(extraction: &Extraction, dialect: Dialect, settings: &Settings, launch: Launch) -> Result<Files> {
    let program = extraction.program;
    let size = |name: &str| settings.get(name).and_then(|value| value.to_i64()).or(program.sizes.get(name)?.value);
    let choices = Choices { dialect, launch, size: &size, timer: &|_| 0, stays: &|_| false };
    let mut offloaded = offload(extraction, &choices)?;
    for (name, value) in program.sizes.iter().filter_map(|(name, declared)| Some((declared, size(name)?))) {
        name.initialisers.iter().for_each(|span| offloaded.edits.replace(*span, value.to_string()));
    }
    let mut hosts = Files::new();
    for unit in build_order(program) {
        let source = &program.units[unit];
        source
            .stand_ins
            .text
            .iter()
            .for_each(|range| offloaded.edits.replace(Span { unit, start: range.start, end: range.end }, ""));
        let mut text = offloaded.edits.apply(program, unit);
        let undefined = program.sizes.iter().filter(|(_, size)| size.value.is_none()).map(|(name, _)| name);
        let mut heading: String =
            undefined.filter_map(|name| Some(format!("#define {name} {}\n", size(name)?))).collect();
        for (marker, name) in &source.size_markers {
            text = without_marker(&text, marker, name.as_deref().and_then(size));
        }
        if source.language != Language::Fortran {
            let headers: indexmap::IndexSet<_> = source.stand_ins.headers.iter().collect();
            let includes: String = headers.iter().map(|name| format!("#include <{name}>\n")).collect();
            let prototypes = if source.language == Language::Cpp {
                format!("extern \"C\" {{\n{}}}\n", offloaded.prototypes)
            } else {
                offloaded.prototypes.clone()
            };
            heading += &format!("#define _GNU_SOURCE 1\n{includes}\n{prototypes}\n");
        }
        let extension = match source.language {
            Language::Fortran => "f90",
            Language::Cpp => "cpp",
            _ => "c",
        };
        let stem = source
            .path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let is_free = |name: &String| {
            !hosts.iter().chain(&offloaded.files).any(|(other, _)| other.split('.').next() == Some(name))
        };
        let stem = (0..).map(|repeat| format!("{stem}{}", "_host".repeat(repeat))).find(is_free).unwrap_or(stem);
        hosts.push((format!("{stem}.{extension}"), heading + &tidied(&text)));
    }
    let makefile = makefile(program, dialect, &hosts);
    Ok([hosts, offloaded.files, vec![("Makefile".to_owned(), makefile)]].concat())
}

/// `text` with each `(marker+(body))` as the value of that size, or else as its body.
fn without_marker(text: &str, marker: &str, value: Option<i64>) -> String {
    let opening = format!("({marker}+");
    let mut pieces = text.split(&opening);
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut depths = piece.char_indices().scan(1, |depth, (place, mark)| {
            *depth += i32::from(mark == '(') - i32::from(mark == ')');
            Some((place, *depth))
        });
        let end = depths.find(|(_, depth)| *depth == 0).map_or(0, |(place, _)| place);
        result += &value.map_or(piece[..end].to_owned(), |value| value.to_string());
        result += &piece[(end + 1).min(piece.len())..];
    }
    result
}

/// Preprocessed text without its line markers and runs of blank lines.
fn tidied(text: &str) -> String {
    let mut lines: Vec<&str> = text.lines().filter(|line| !line.starts_with("# ")).map(str::trim_end).collect();
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    lines.join("\n").trim_start_matches('\n').to_owned() + "\n"
}

fn makefile(program: &Program, dialect: Dialect, hosts: &Files) -> String {
    let has = |language: Language| program.units.iter().any(|unit| unit.language == language);
    let objects: String =
        hosts.iter().map(|(name, _)| format!("{}.o ", name.split('.').next().unwrap_or_default())).collect();
    let (linker, own, libraries) = match dialect {
        Dialect::OpenCl if has(Language::Fortran) => ("$(FC)", "device.o: kernels.cl\n", "-lOpenCL"),
        Dialect::OpenCl => (if has(Language::Cpp) { "$(CXX)" } else { "$(CC)" }, "device.o: kernels.cl\n", "-lOpenCL"),
        Dialect::Cuda => (
            "$(NVCC)",
            "NVCC ?= nvcc\nNVCCFLAGS = -O3 -arch=native\nOBJECTS += kernels.o\n\ndevice.o: device.c\n\t$(NVCC) -c $<\n\nkernels.o: kernels.cu\n\t$(NVCC) $(NVCCFLAGS) -c $<\n",
            if has(Language::Fortran) { "-lgfortran" } else { "" },
        ),
    };
    let goal = if program.functions.contains_key("main") { "program" } else { "libprogram.a" };
    let fortran = if has(Language::Fortran) {
        "\nFC = gfortran\nFFLAGS = -O3 -ffree-line-length-none -fallow-argument-mismatch\n# Modules are compiled before their users.\n.NOTPARALLEL:\n\n%.o: %.f90\n\t$(FC) $(FFLAGS) -c $<\n"
    } else {
        ""
    };
    format!(
        ".DEFAULT_GOAL = {goal}\nCFLAGS = -O3\nCXXFLAGS = -O3\nOBJECTS = {objects}regions.o offload.o device.o\n{own}{fortran}\n\
         program: $(OBJECTS)\n\t{linker} -o $@ $^ {libraries} -lgomp -lm\n\nlibprogram.a: $(OBJECTS)\n\t$(AR) rcs $@ $^\n"
    )
}

/// `text` as one word of a command in a Makefile, where nothing in it is expanded.
pub fn makefile_word(text: &str) -> Result<String> {
    let quoted = shlex::try_quote(text).ok().filter(|_| !text.contains(char::is_control));
    quoted
        .map(|word| word.replace('$', "$$"))
        .ok_or_else(|| crate::error::Error::new(format!("a Makefile cannot hold the argument {text:?}")))
}

/// The units in an order in which each module is compiled before its users.
pub fn build_order(program: &Program) -> Vec<usize> {
    let named_after = |unit: usize, keyword: &str| -> BTreeSet<String> {
        let lines = program.units[unit].text.lines().map(str::to_lowercase);
        let name = |line: String| {
            let mut words = line.split([' ', ',', ':']).filter(|word| !word.is_empty());
            words.next().filter(|word| *word == keyword).and(words.next()).map(str::to_owned)
        };
        lines.filter_map(name).collect()
    };
    let mut waiting: Vec<_> =
        (0..program.units.len()).map(|unit| (unit, named_after(unit, "module"), named_after(unit, "use"))).collect();
    let mut order = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |(unit, _, used): &(usize, _, BTreeSet<String>)| {
            waiting.iter().all(|(other, defined, _)| other == unit || used.is_disjoint(defined))
        };
        order.push(waiting.remove(waiting.iter().position(is_ready).unwrap_or(0)).0);
    }
    order
}
