//! WebAssembly's validation, in time and memory that are linear in the module's size. It runs in
//! this process, outside the limits on compiling.

use std::collections::HashMap;

use tensorpen_abi::{FUNCTION_EXPORT_PREFIX, TASK_EXPORT};
use wasmparser::{
    BinaryReaderError, FuncValidator, FuncValidatorAllocations, FunctionBody, Operator, Parser,
    ValType, ValidPayload, Validator, ValidatorResources, WasmFeatures,
    types::{EntityType, Types},
};

use super::{ModuleCode, invalid_module};
use crate::{Error, Result};

/// An instruction of two bytes can move a thousand values, each of which the validator looks at.
/// Compilers' output moves fewer than one for each byte.
const VALUES_PER_BYTE: u64 = 4;
const SPARE_VALUES: u64 = 1 << 20;
/// Of the stack of operands, and of the stack of blocks.
const MAX_HEIGHT: u32 = 1 << 20;

pub fn validate(code: &ModuleCode, features: WasmFeatures) -> Result<()> {
    let mut validator = Validator::new_with_features(features);
    let mut allocations = FuncValidatorAllocations::default();
    let mut allowance = Allowance(SPARE_VALUES + VALUES_PER_BYTE * code.wasm.len() as u64);
    let mut parser = Parser::new(0);
    parser.set_features(features);
    for payload in parser.parse_all(&code.wasm) {
        match validator.payload(&payload.map_err(refused)?).map_err(refused)? {
            ValidPayload::Func(function, body) => {
                let mut function = function.into_validator(allocations);
                validate_body(&mut function, &body, &mut allowance)?;
                allocations = function.into_allocations();
            }
            ValidPayload::End(types) => check_exports(code, &types)?,
            _ => {}
        }
    }
    Ok(())
}

/// The values that may still be looked at.
struct Allowance(u64);

impl Allowance {
    fn spend(&mut self, values: u64) -> Result<()> {
        self.0 = self.0.checked_sub(values).ok_or_else(|| {
            invalid_module(format!(
                "the module is too costly to validate: its locals, calls and branches take over \
                 {VALUES_PER_BYTE} values for each of its bytes; pass long lists through memory"
            ))
        })?;
        Ok(())
    }
}

fn validate_body(
    function: &mut FuncValidator<ValidatorResources>,
    body: &FunctionBody,
    allowance: &mut Allowance,
) -> Result<()> {
    let (mut reader, bytes, start) =
        (body.get_binary_reader(), body.as_bytes(), body.range().start);
    function.read_locals(&mut reader).map_err(refused)?;
    allowance.spend(function.len_locals().into())?;
    while !reader.eof() {
        let offset = reader.original_position();
        // Blocks, branches and calls. Every other instruction moves at most three values.
        if matches!(bytes[offset - start], 0x02..=0x15 | 0xd5 | 0xd6) {
            let operator = reader.peek_operator(&function.visitor(offset)).map_err(refused)?;
            allowance.spend(values_moved(&operator, function))?;
            if function.operand_stack_height().max(function.control_stack_height()) > MAX_HEIGHT {
                return Err(invalid_module(format!(
                    "the module is too costly to validate: a function holds over {MAX_HEIGHT} \
                     operands or blocks at once; split it"
                )));
            }
        }
        reader.visit_operator(&mut function.visitor(offset)).flatten().map_err(refused)?;
    }
    reader.finish_expression(&function.visitor(reader.original_position())).map_err(refused)
}

fn values_moved(operator: &Operator, function: &FuncValidator<ValidatorResources>) -> u64 {
    let arity = |operator: &Operator| {
        operator.operator_arity(function).map_or(0, |(pops, pushes)| u64::from(pops + pushes))
    };
    match operator {
        Operator::BrTable { targets } => arity(operator) * (u64::from(targets.len()) + 1),
        Operator::ReturnCall { .. }
        | Operator::ReturnCallIndirect { .. }
        | Operator::ReturnCallRef { .. } => arity(operator) + arity(&Operator::Return),
        _ => arity(operator),
    }
}

/// The functions that the host calls must take and return so many i32s.
fn check_exports(code: &ModuleCode, types: &Types) -> Result<()> {
    let exports: HashMap<_, _> = types.as_ref().core_exports().into_iter().flatten().collect();
    let check = |name: &str, params: usize, results: usize| {
        let fits = match exports.get(name) {
            None => true,
            Some(EntityType::Func(id)) => {
                let ty = types[*id].unwrap_func();
                (ty.params().len(), ty.results().len()) == (params, results)
                    && ty.params().iter().chain(ty.results()).all(|ty| *ty == ValType::I32)
            }
            Some(_) => false,
        };
        if fits {
            return Ok(());
        }
        let [params, results] = [params, results].map(|count| vec!["i32"; count].join(", "));
        let wanted = format!("a function ({params}) -> ({results})");
        Err(invalid_module(format!("the export `{name}` must be {wanted}")))
    };
    check("_initialize", 0, 0)?;
    check(TASK_EXPORT, 3, 0)?;
    let mut entries = code.signatures.iter().flat_map(|f| [Some(f), f.init.as_ref()]).flatten();
    entries.try_for_each(|entry| check(&format!("{FUNCTION_EXPORT_PREFIX}{}", entry.name), 0, 1))
}

fn refused(error: BinaryReaderError) -> Error {
    invalid_module(format!("the module is not valid here: {:.1000}", error.to_string()))
}
