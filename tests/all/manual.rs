//! The `console` examples of the manual give what they show. With `REWRITE=1`, the pages are brought up to date instead.

use crate::support::Folder;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const LEFT_OUT: &str = "...";
/// How much of a shortened example is written.
const SHOWN_LINES: usize = 13;

/// `page` with the output that its examples give now.
fn with_outputs(page: &str) -> String {
    let folder = Folder::new();
    for linked in ["models", "reports"] {
        std::os::unix::fs::symlink(format!("{ROOT}/{linked}"), folder.path(linked)).unwrap();
    }
    let mut parts = page.split("```console\n");
    let mut result = parts.next().unwrap().to_owned();
    for part in parts {
        let (block, rest) = part.split_once("```").unwrap();
        result += "```console\n";
        for example in block.split("$ tremula ").skip(1) {
            let (command, shown) = example.split_once('\n').unwrap();
            let mut output = folder.text(command);
            if shown.lines().last() == Some(LEFT_OUT) {
                output = output.lines().take(SHOWN_LINES).chain([LEFT_OUT]).map(|line| format!("{line}\n")).collect();
            }
            result += &format!("$ tremula {command}\n{output}");
        }
        result += &format!("```{rest}");
    }
    result
}

#[test]
fn examples_give_what_they_show() {
    for name in ["README.md", "docs/tutorial.md", "docs/what-if.md"] {
        let path = format!("{ROOT}/{name}");
        let page = std::fs::read_to_string(&path).unwrap();
        let fresh = with_outputs(&page);
        if std::env::var_os("REWRITE").is_some() {
            std::fs::write(path, fresh).unwrap();
        } else if let Some((shown, given)) = page.lines().zip(fresh.lines()).find(|(shown, given)| shown != given) {
            panic!(
                "{name} shows\n{shown}\nand the command gives\n{given}\nRun this test with REWRITE=1 if that is right."
            );
        }
    }
}
