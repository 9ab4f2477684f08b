//! The JavaScript files in this folder, compiled once. Compiling them costs several times as much as the rest of a short script's run.

use std::sync::OnceLock;

use rquickjs::module::WriteOptions;
use rquickjs::{Ctx, Function, Module, Result};

const SOURCE: &str =
    concat!(include_str!("values.js"), include_str!("freeze.js"), include_str!("prelude.js"));
static BYTECODE: OnceLock<Vec<u8>> = OnceLock::new();

#[expect(unsafe_code, reason = "QuickJS trusts the bytecode that it reads")]
pub(super) fn load<'js>(context: &Ctx<'js>) -> Result<Function<'js>> {
    let module = match BYTECODE.get() {
        // SAFETY: this very QuickJS wrote the bytes, and they outlive every runtime that points into them.
        Some(bytecode) => unsafe { Module::load(context.clone(), bytecode) }?,
        None => {
            let module = Module::declare(context.clone(), "prelude", SOURCE)?;
            let bytecode = module.write(WriteOptions { strip_source: true, ..WriteOptions::default() })?;
            BYTECODE.get_or_init(|| bytecode);
            module
        }
    };
    let (module, evaluation) = module.eval()?;
    evaluation.finish::<()>()?;
    module.get("default")
}
