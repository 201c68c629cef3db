//! Reads the table, and sees to it that no row goes unchecked.

use std::{fmt::Debug, fs, path::Path};

use tensorpen::{ErrorKind, Result};
use tensorpen_tests::repo_root;

use crate::{elsewhere, support::refused};

pub struct Row {
    /// Without its quotes. That of a quota starts with `quota `.
    pub name: String,
    pub default: String,
    pub bounds: String,
    pub set_as: String,
    past: String,
}

pub fn rows() -> Vec<Row> {
    let page = fs::read_to_string(repo_root().join("docs/limits.md")).unwrap();
    let lines = page.lines().filter(|line| line.starts_with('|') && !line.starts_with("| **"));
    let row = |line: &str| {
        let cells: Vec<_> = line.split('|').map(|cell| cell.trim().to_owned()).collect();
        let [_, name, default, bounds, set_as, past, _] = cells.try_into().expect(line);
        let sort = if set_as == "Quota" { "quota " } else { "" };
        Row { name: sort.to_owned() + &name.replace('`', ""), default, bounds, set_as, past }
    };
    lines.skip(2).map(row).collect()
}

/// The first number in the text. A size counts in bytes.
pub fn figure(text: &str) -> usize {
    let text = text.replace(',', "");
    let mut words = text.split(' ').skip_while(|word| word.parse::<f64>().is_err());
    let number: f64 = words.next().expect(&text).parse().unwrap();
    let unit = words.next().and_then(|unit| ["KiB", "MiB", "GiB"].iter().position(|u| *u == unit));
    (number * unit.map_or(1.0, |power| 1024f64.powi(power as i32 + 1))) as usize
}

impl Row {
    #[track_caller]
    pub fn named(name: &str) -> Self {
        rows().into_iter().find(|row| row.name == name).expect("the table has the row")
    }

    pub fn most(&self) -> usize {
        figure(&self.default)
    }

    /// The first that its last column names.
    pub fn kind(&self) -> Option<ErrorKind> {
        let kind = |word| ErrorKind::ALL.iter().copied().find(|kind| kind.name() == word);
        self.past.split('`').find_map(kind)
    }

    #[track_caller]
    pub fn refuses<T: Debug>(&self, outcome: Result<T>, words: &[&str]) {
        refused(outcome, self.kind().expect("the row names a kind of error"), words);
    }

    /// One more than the limit is refused with the limit and these words, and then the limit works.
    #[track_caller]
    pub fn is_edge_of<T: Debug>(&self, words: &[&str], attempt: impl Fn(usize) -> Result<T>) {
        let most = self.most();
        let (count, size) = (most.to_string(), self.default.replace(" MiB", ".0 MiB"));
        let outcome = attempt(most + 1);
        let is_size = outcome.as_ref().is_err_and(|error| error.message().contains(&size));
        self.refuses(outcome, &[words, &[if is_size { &size } else { &count }]].concat());
        attempt(most).unwrap();
    }
}

/// All the Rust and Python below a folder of the repository.
pub fn sources(folder: &str) -> String {
    fn read(path: &Path) -> String {
        match fs::read_dir(path) {
            Ok(entries) => entries.map(|entry| read(&entry.unwrap().path())).collect(),
            Err(_) if path.extension().is_some_and(|end| end == "rs" || end == "py") => {
                fs::read_to_string(path).unwrap()
            }
            Err(_) => String::new(),
        }
    }
    read(&repo_root().join(folder))
}

#[test]
fn every_row_has_a_check() {
    let checks = sources("tests/tests/limits");
    for Row { name, set_as, .. } in rows() {
        let is_tried = checks.contains(&format!("Row::named({name:?})"));
        let is_tested = elsewhere::TESTS.iter().any(|(row, _)| *row == name);
        let is_read = elsewhere::CONSTANTS.iter().any(|(row, ..)| *row == name);
        // Another suite's test lowers the limit, and so does not vouch for its default.
        let has_known_default = set_as == "Limit" || set_as == "Quota";
        assert!(is_tried || is_read || is_tested && has_known_default, "`{name}` has no check");
    }
}
