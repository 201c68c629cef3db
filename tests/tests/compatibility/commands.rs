//! The command line's commands, arguments and flags, as its help gives them.

use tensorpen_tests::{Run, tensorpen};

use crate::listing::{self, Facts, lost};

fn help(command: &str) -> String {
    tensorpen().args(command.split(' ').skip(1)).arg("--help").succeeds().stdout
}

/// The names of values and the descriptions may change, so they are left out.
fn facts(command: &str, help: &str) -> Facts {
    let (mut facts, mut flag) = (Vec::new(), "");
    for line in help.lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        let is_outer = line.len() - line.trim_start().len() <= 6;
        if line.starts_with("Usage:") {
            let values = words.iter().filter(|w| w.starts_with(['<', '[']) && **w != "[OPTIONS]");
            facts.push(format!("needs {}", line.matches('<').count()));
            for (place, value) in (1..).zip(values) {
                facts.push(format!("takes argument {place}"));
                facts.extend(value.ends_with("...").then(|| format!("repeats argument {place}")));
            }
        } else if is_outer && line.starts_with("  ") && line.trim_start().starts_with('-') {
            let names = words.iter().take_while(|word| word.starts_with('-'));
            let value = match words.get(names.clone().count()) {
                Some(value) if value.starts_with('<') && value.contains(",...") => " VALUE,...",
                Some(value) if value.starts_with('<') => " VALUE",
                _ => "",
            };
            for name in names {
                flag = name.trim_end_matches(',');
                facts.push(format!("{flag}{value}"));
            }
        }
        if let ["-", choice, ..] = words[..] {
            facts.extend(choice.strip_suffix(':').map(|choice| format!("{flag} {choice}")));
        }
        if let Some((_, choices)) = line.split_once("[possible values: ") {
            let choices = choices.trim_end_matches(']').split(", ");
            facts.extend(choices.map(|choice| format!("{flag} {choice}")));
        }
    }
    facts.into_iter().map(|fact| format!("{command} {fact}")).collect()
}

fn all_facts(command: &str) -> Facts {
    let help = help(command);
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let inner = names.filter(|name| !["", "help"].contains(name));
    let inner = inner.flat_map(|name| all_facts(&format!("{command} {name}")));
    inner.chain(facts(command, &help)).collect()
}

#[test]
fn every_command_and_flag_remains() {
    listing::check("commands.txt", &all_facts("tensorpen"));
}

#[test]
fn the_check_tells_a_break_from_an_addition() {
    let help = help("tensorpen worker") + &help("tensorpen run");
    let before = facts("c", &help);
    for (old, new, broken) in [
        ("--trace <FILE>", "--timeline <FILE>", &["c --trace VALUE"][..]),
        ("-o, --output", "    --output", &["c -o VALUE"]),
        ("--json", "--json <STYLE>", &["c --json"]),
        ("--connect <ADDR,...>", "--connect <ADDR>", &["c --connect VALUE,..."]),
        ("- json: A JSON object", "", &["c --log-format json"]),
        ("values: error, warn", "values: warn", &["c --log error"]),
        ("[INPUT]...", "[INPUT]", &["c repeats argument 2"]),
        (
            "[OPTIONS] <FUNCTION>",
            "[OPTIONS] --to <PLACE> <FUNCTION>",
            &["c needs 1", "c repeats argument 2"],
        ),
        ("--trace <FILE>", "--trace <PATH>\n      --new", &[]),
    ] {
        assert!(help.contains(old), "{old}");
        assert_eq!(lost(&before, &facts("c", &help.replace(old, new))), broken, "{new}");
    }
}
