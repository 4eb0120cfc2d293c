//! Reading PTX, and adapting the PTX of one API to the other.
//!
//! [`Module::read`] is the only PTX reader. It keeps every statement and operand in typed form,
//! and drops only comments and white space. It never fails: what it cannot read is kept as text,
//! in an `Unread` value, because only the assembler decides whether PTX is valid.
//!
//! A `span` is a range of bytes in the text that was read.

pub mod behaviour;
mod directive;
mod dynamic_shared;
mod function;
mod instruction;
mod loads;
mod loops;
mod normalise;
mod operand;
mod print;
mod read;
mod strides;
mod tokens;
pub mod trace;
mod transplant;
mod variable;
mod version;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use directive::{DirectiveKind, Prototype, PtxDirective, UnreadParameter};
pub use dynamic_shared::uses_dynamic_shared;
pub use function::{Label, LexicalScope, Location, PtxFunction};
pub use instruction::{Instruction, PredicateGuard};
pub(crate) use loads::{global_loads, global_loads_in_inline_asm};
pub use loops::PtxLoop;
pub use operand::{Immediate, Operand, Register};
pub use strides::LaneStrides;
pub use transplant::{for_cuda, for_opencl, is_portable};
pub use variable::{Linkage, Pointee, PtxType, PtxVariable, StateSpace};
pub use version::for_driver;

/// A PTX file. Each list is in the order of the text.
#[derive(Debug, Default)]
pub struct Module {
    pub directives: Vec<PtxDirective>,
    /// Those that are declared outside functions.
    pub variables: Vec<PtxVariable>,
    /// The kernels and device functions that have a body.
    pub functions: Vec<PtxFunction>,
    /// Those without a body: external functions and forward declarations.
    pub declarations: Vec<PtxFunction>,
}

impl Module {
    /// The major and minor number in `.version`.
    pub fn version(&self) -> Option<[u32; 2]> {
        self.directives.iter().find_map(|directive| match directive.kind {
            DirectiveKind::Version { number, .. } => Some(number),
            _ => None,
        })
    }

    /// The words in `.target`: the architecture, then options such as `debug`.
    pub fn target(&self) -> &[String] {
        let words = self.directives.iter().find_map(|directive| match &directive.kind {
            DirectiveKind::Target(words) => Some(&words[..]),
            _ => None,
        });
        words.unwrap_or_default()
    }

    /// The path of the source file that a [`Location`] refers to by number.
    pub fn file(&self, wanted: u32) -> Option<&str> {
        self.directives.iter().find_map(|directive| match &directive.kind {
            DirectiveKind::File { index, path, .. } if *index == wanted => Some(path.as_str()),
            _ => None,
        })
    }

    /// Each kernel once, whether it is defined here or only declared.
    pub fn kernels(&self) -> impl Iterator<Item = &PtxFunction> {
        let is_defined = |name: &str| self.functions.iter().any(|function| function.name == name);
        let declared = self.declarations.iter().filter(move |each| !is_defined(&each.name));
        self.functions.iter().chain(declared).filter(|function| function.is_kernel)
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.functions.iter().flat_map(|function| &function.instructions)
    }

    /// The variables and registers outside and inside functions, without the parameters.
    pub fn all_variables(&self) -> impl Iterator<Item = &PtxVariable> {
        self.variables.iter().chain(self.functions.iter().flat_map(PtxFunction::variables))
    }

    /// Whether an instruction, an initialiser or a debug section refers to `name`.
    pub fn refers_to(&self, name: &str) -> bool {
        let mut initialisers = self.all_variables().filter_map(|each| each.initialiser.as_ref());
        let is_in_text = |directive: &PtxDirective| match &directive.kind {
            DirectiveKind::Section { contents: text, .. } | DirectiveKind::Unread(text) => {
                tokens::tokens(text).any(|token| token.text == name)
            }
            _ => false,
        };
        self.instructions().any(|instruction| instruction.refers_to(name))
            || initialisers.any(|value| value.refers_to(name))
            || self.directives.iter().any(is_in_text)
    }

    /// The kernels with these names, and every function that they can call.
    pub fn reachable<'a>(&self, kernels: impl IntoIterator<Item = &'a str>) -> Vec<&PtxFunction> {
        let mut left: BTreeMap<&str, &PtxFunction> =
            self.functions.iter().map(|function| (&*function.name, function)).collect();
        let mut found: Vec<&PtxFunction> =
            kernels.into_iter().filter_map(|name| left.remove(name)).collect();
        let mut next = 0;
        while let Some(&function) = found.get(next) {
            // A `mov` takes the address of a function that is called through a pointer.
            let uses = function.instructions.iter().filter(|each| each.is(&["call", "mov"]));
            let names = uses.flat_map(|each| &each.operands).filter_map(Operand::symbol);
            found.extend(names.filter_map(|name| left.remove(name)));
            next += 1;
        }
        found
    }
}
