//! Chooses host calls whose operands mostly make sense, since the first that does not is the last.

use tensorpen::DType;

use super::guest::{
    LARGE, SHAPES, SHAPES_AT, SPARE_AT, STATUS, STEP_WORDS, TEXT, TEXT_AT, imports,
};
use crate::choices::Choices;

const MOST_STEPS: usize = 120;

/// A call, its operands and its result. A word with a capital is the latest or an earlier result
/// of that sort. `!` uses it up, and `>Other` changes its sort.
const FORMS: &[&str] = &[
    "arg_count small",
    "attr bit ptr len",
    "result Tensor!",
    "result Draft!",
    "fail ptr len",
    "panic ptr len ptr len",
    "tensor_info Tensor ptr ptr small",
    "tensor_info Variable ptr ptr small",
    "tensor_read Tensor 0 ptr small",
    "tensor_from layout ptr size 0 = Tensor",
    "tensor_from layout Region size 0 = Tensor",
    "tensor_from layout Region! size 1 = Tensor",
    "tensor_new layout = Draft",
    "tensor_write Draft 0 ptr small",
    "tensor_load Tensor 1 ptr = Region",
    "tensor_load Tensor! 0 ptr = Region",
    "tensor_load Draft>Tensor 1 ptr = Region",
    "drop Tensor!",
    "drop Variable!",
    "drop Started!",
    "drop Pending!",
    "region_alloc room bit = Region",
    "region_free Region!",
    "thread_count",
    "parallel_for ptr len",
    "has_native_matmul",
    "native_matmul side side side 2048 small small 4096 small small 8192 17 bit",
    "native_matmul side side side Region small small Region small small 8192 17 bit",
    "device_count",
    "device_current",
    "device_name bit ptr len",
    "call_new callee = Call",
    "call_new callee = Call",
    "call_arg Call name Tensor",
    "call_arg Call 0 0 Tensor",
    "call_arg Call 0 0 Script",
    "call_arg Call 0 0 Pending",
    "call_arg Call 0 0 Variable",
    "call_attr Call name type ptr len",
    "call_start Call>Started device",
    "call_start Call>Started device",
    "call_result Started bit = Pending",
    "wait Started>Ended",
    "wait Started>Ended = Status",
    "wait Pending>Tensor",
    "call_result_count Ended",
    "call_result Ended bit = Pending",
    "error_text Ended ptr len",
    "error_raise Ended",
    "variable_new Tensor = Variable",
    "variable_read Variable = Tensor",
    "variable_rows Variable Rows = Tensor",
    "variable_assign Variable Tensor",
    "variable_add Variable Tensor",
    "variable_scatter_add Variable Rows Tensor",
    "fd_write small ptr small ptr",
    "fd_read small ptr small ptr",
    "fd_close small",
    "fd_fdstat_get small ptr",
    "random_get ptr len",
    "clock_time_get small len ptr",
    "poll_oneoff ptr ptr small ptr",
    "path_open small bit ptr len small len len small ptr",
];

/// The arguments, in the order in which [`super::check`] passes them.
const OPENING: &[&str] = &[
    "arg 0 0 = Script",
    "arg 1 0 = Rows",
    "arg 1 1 = Tensor",
    "arg 1 2 = Tensor",
    "arg 1 3 = Tensor",
    "arg 1 4 = Tensor",
    "arg 4 0 = Variable",
    "arg 3 0 = Variable",
    "arg 2 0 = Variable",
];

/// A register, and a number to add to it. Register 0 holds 0.
type Operand = [u64; 2];

#[derive(Default)]
pub struct Script {
    pub words: Vec<u64>,
    pub calls_others: bool,
    /// The sort and the register of each result that is still of use, the latest first.
    results: Vec<(&'static str, u64)>,
    /// The bytes in a tensor of the latest `layout`.
    size: u64,
}

impl Script {
    pub fn choose(choices: &mut Choices) -> Self {
        let mut script = Self::default();
        OPENING.iter().for_each(|form| script.add(form, &mut Choices(&[])));
        while !choices.is_empty() && script.steps() < MOST_STEPS {
            script.add(choices.pick(FORMS), choices);
        }
        script
    }

    pub fn steps(&self) -> usize {
        self.words.len() / STEP_WORDS
    }

    fn add(&mut self, form: &'static str, choices: &mut Choices) {
        let (call, sort) = form.split_once(" = ").unwrap_or((form, ""));
        let mut words = call.split(' ');
        let name = words.next().unwrap();
        let operands = words.map(|word| self.operands(word, choices)).collect::<Option<Vec<_>>>();
        let Some(mut operands) = operands.map(|all| all.concat()) else { return };
        if choices.one_in(24) && !operands.is_empty() {
            let (place, register) = (choices.below(operands.len()), u64::from(choices.byte()));
            operands[place] = match choices.below(3) {
                0 => [0, choices.wild()],
                1 => [operands[place][0], choices.wild()],
                _ => [register % (self.steps() as u64 + 1), 0],
            };
        }
        let number = imports().position(|(known, _)| known == name).unwrap() as u64;
        let register = if sort == "Status" { STATUS } else { self.steps() as u64 + 1 };
        let step = [number, register].into_iter().chain(operands.concat()).chain([0; STEP_WORDS]);
        self.words.extend(step.take(STEP_WORDS));
        self.results.insert(0, (sort, register));
        self.calls_others |= name == "call_start";
    }

    /// `None` if nothing of that sort has been made.
    fn operands(&mut self, word: &'static str, choices: &mut Choices) -> Option<Vec<Operand>> {
        let mut text = |words: &[&str]| {
            let word = choices.pick(words);
            vec![TEXT_AT + TEXT.rfind(word).unwrap() as u64, word.len() as u64]
        };
        let numbers = match word {
            "callee" => text(&["same", "same", "bad", "bump", "run"]),
            "name" => text(&["n", "xs", "v", "script", "none"]),
            "device" => text(&["", "", "CPU:1", "CPU:9", "/job:localhost"]),
            "bit" => vec![choices.pick(&[0, 0, 1])],
            "small" => vec![choices.pick(&[1, 0, 2, 4])],
            "side" => vec![choices.pick(&[1, 5, 17])],
            "type" => vec![choices.pick(&[1, 1, 2, 3, 4, 5, 6, 7, 8])],
            "len" => vec![choices.pick(&[8, 8, 0, 1, 200])],
            "room" => vec![choices.pick(&[LARGE, 4 * LARGE, 1, 0])],
            "size" => vec![self.size],
            "ptr" if choices.one_in(4) => return self.operands("Region", choices),
            "ptr" => vec![SPARE_AT + choices.pick(&[0, 1, 8, 256])],
            "layout" => {
                let dtype = choices.pick(&[DType::F32, DType::U8, DType::Bool, DType::I64]);
                let shape = choices.below(SHAPES.len());
                self.size = dtype.size() as u64 * SHAPES[shape].iter().product::<u64>();
                vec![dtype.code().into(), SHAPES_AT + 16 * shape as u64, SHAPES[shape].len() as u64]
            }
            _ => match word.parse() {
                Ok(number) => vec![number],
                Err(_) => return Some(vec![[self.result(word, choices)?, 0]]),
            },
        };
        Some(numbers.into_iter().map(|number| [0, number]).collect())
    }

    fn result(&mut self, word: &'static str, choices: &mut Choices) -> Option<u64> {
        let (sort, next) = word.split_once(['!', '>']).unwrap_or((word, word));
        let mut fitting: Vec<_> = self.results.iter_mut().filter(|(its, _)| *its == sort).collect();
        let age = choices.byte() as usize % fitting.len().max(1);
        let (sort, register) = fitting.get_mut(age)?;
        *sort = next;
        Some(*register)
    }
}

/// The host calls of `tensorpen_v1` that no script can make.
pub fn unused() -> Vec<&'static str> {
    let is_used =
        |name| FORMS.iter().chain(OPENING).any(|form| form.split(' ').next() == Some(name));
    let ours = crate::guest::IMPORTS.lines().filter_map(|line| line.split('"').nth(3));
    ours.filter(|name| !is_used(*name)).collect()
}
