//! One line on a terminal that follows a long transfer.

use std::{
    collections::BTreeMap,
    env,
    io::{self, IsTerminal, Write},
    time::{Duration, Instant},
};

use bytesize::ByteSize;
use parking_lot::Mutex;
use tensorpen::{ContextBuilder, Transfer};

use crate::console::one_line;

/// A transfer that ends sooner is not shown.
const LONG: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);
/// A transfer that has been silent for this long lets another have the line.
const SILENT: Duration = Duration::from_secs(1);

const ERASE: &str = "\r\x1b[K";
/// A line that wrapped could not be erased.
const NO_WRAP: (&str, &str) = ("\x1b[?7l", "\x1b[?7h");

static LINE: Mutex<Line> = Mutex::new(Line { began: BTreeMap::new(), shown: None });

struct Line {
    began: BTreeMap<u64, Instant>,
    /// The transfer on the screen, and when it was drawn.
    shown: Option<(u64, Instant)>,
}

/// Shows the context's transfers, if standard error is a terminal that can erase a line.
pub fn shown(builder: ContextBuilder) -> ContextBuilder {
    let can_erase = io::stderr().is_terminal() && env::var_os("TERM").is_none_or(|t| t != "dumb");
    if can_erase { builder.on_transfer(|transfer| LINE.lock().follow(transfer)) } else { builder }
}

/// Makes way for other text.
pub fn clear() {
    // The lock stays taken if the terminal has stopped its output.
    if let Some(mut line) = LINE.try_lock_for(REDRAW) {
        line.erase();
    }
}

impl Line {
    fn follow(&mut self, transfer: &Transfer) {
        let &Transfer { id, address, is_upload, done, total, .. } = transfer;
        if done >= total {
            self.began.remove(&id);
            if self.shown.is_some_and(|(shown, _)| shown == id) {
                self.erase();
            }
            return;
        }
        let age = self.began.entry(id).or_insert_with(Instant::now).elapsed();
        let is_due = |(shown, drawn): (u64, Instant)| {
            drawn.elapsed() >= if shown == id { REDRAW } else { SILENT }
        };
        if age >= LONG && self.shown.is_none_or(is_due) {
            self.shown = Some((id, Instant::now()));
            let (verb, way) = if is_upload { ("sending", "to") } else { ("receiving", "from") };
            let percent = u128::from(done) * 100 / u128::from(total);
            let (done, total, address) = (ByteSize(done), ByteSize(total), one_line(address));
            let text = format!("{verb} {done} of {total} ({percent}%) {way} {address}");
            write(&format!("{ERASE}{}{text}{}", NO_WRAP.0, NO_WRAP.1));
        }
    }

    fn erase(&mut self) {
        if self.shown.take().is_some() {
            write(ERASE);
        }
    }
}

fn write(text: &str) {
    io::stderr().write_all(text.as_bytes()).ok();
}
