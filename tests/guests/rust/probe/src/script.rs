use std::hint::black_box;

use tensorpen_guest::time::{Duration, sleep};
use tensorpen_guest::{Result, fail, fs, println, reject};

/// Runs actions that are separated by `;`.
pub fn run(script: &str) -> Result<()> {
    for action in script.split(';').map(str::trim).filter(|action| !action.is_empty()) {
        match action.split_once(' ').unwrap_or((action, "")) {
            ("say", text) => println!("{text}"),
            ("gate", path) => {
                fs::write(format!("{path}.reached"), "")?;
                wait_for(path);
            }
            ("await", path) => wait_for(path),
            ("count", rounds) => (0..rounds.parse::<u64>()?).for_each(|n| _ = black_box(n)),
            ("hoard", mebibytes) => drop(black_box(vec![1u8; mebibytes.parse::<usize>()? << 20])),
            ("spin", _) => (0..u64::MAX).for_each(|n| _ = black_box(n)),
            ("sleep", _) => sleep(Duration::from_secs(3600)),
            ("reject", text) => reject!("{text}"),
            ("fail", text) => fail!("{text}"),
            ("panic", text) => panic!("{text}"),
            _ => fail!("`{action}` is no action"),
        }
    }
    Ok(())
}

fn wait_for(path: &str) {
    while fs::read(path).is_err() {
        sleep(Duration::from_millis(2));
    }
}
