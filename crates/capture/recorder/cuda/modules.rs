//! Which CUBIN each module was loaded from, and its variables.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex};

use super::driver;
use crate::json::{self, object};
use crate::quota;
use crate::snapshot::Memory;
use crate::system::{address, items, lock, out};

const SYMBOL_TABLE: usize = 2;
const SYMBOL_BYTES: usize = 24;
const FUNCTION: u8 = 2;
/// `STT_OBJECT`, and the type that CUDA has for it.
const OBJECTS: [u8; 2] = [1, 13];

pub struct Cubin {
    /// As JSON.
    pub blob: String,
    /// With their types.
    symbols: Vec<(CString, u8)>,
}

struct Modules {
    loaded: Vec<Arc<Cubin>>,
    /// A module's index in `loaded`, by its handle.
    claimed: BTreeMap<usize, usize>,
}

static MODULES: Mutex<Modules> =
    Mutex::new(Modules { loaded: Vec::new(), claimed: BTreeMap::new() });

thread_local! {
    pub static LAST_LOADED: Cell<Option<usize>> = const { Cell::new(None) };
}

/// CUPTI gives a module's id, its size and its address, but not its handle.
pub unsafe fn loaded([_, size, cubin]: [usize; 3]) -> Option<()> {
    let bytes = items(cubin, size);
    let cubin = Cubin { blob: quota::store_code(bytes)?, symbols: symbols(bytes)? };
    let mut modules = lock(&MODULES);
    LAST_LOADED.set(Some(modules.loaded.len()));
    modules.loaded.push(Arc::new(cubin));
    Some(())
}

pub fn claim_last(module: usize) {
    lock(&MODULES).claimed.extend(LAST_LOADED.take().map(|index| (module, index)));
}

pub fn forget(module: usize) {
    lock(&MODULES).claimed.remove(&module);
}

/// A module that was loaded lazily is the latest one with this kernel that has no handle yet.
pub fn cubin(module: usize, kernel: &str) -> Option<Arc<Cubin>> {
    let Modules { loaded, claimed } = &mut *lock(&MODULES);
    let has_kernel = |index: &usize| loaded[*index].has_function(kernel);
    let is_free = |index: &usize| !claimed.values().any(|it| it == index);
    let latest = || (0..loaded.len()).filter(has_kernel).max_by_key(is_free);
    let index = claimed.get(&module).copied().filter(has_kernel).or_else(latest)?;
    claimed.insert(module, index);
    Some(loaded[index].clone())
}

impl Cubin {
    pub fn has_function(&self, wanted: &str) -> bool {
        self.symbols
            .iter()
            .any(|(name, kind)| *kind == FUNCTION && name.as_bytes() == wanted.as_bytes())
    }

    /// Its `__constant__` and `__device__` variables.
    pub unsafe fn variables(&self, module: usize) -> Vec<Memory> {
        let variable = |(name, _): &(CString, u8)| {
            let (mut id, mut size) = (0_usize, 0_usize);
            driver(
                c"cuModuleGetGlobal_v2",
                &[out(&mut id), out(&mut size), module, address(name.as_c_str())],
            )
            .ok()?;
            let form = object! { variable: json::text(&name.to_string_lossy()) };
            (size > 0).then(|| Memory { id, size, form, ..Memory::default() })
        };
        self.symbols
            .iter()
            .filter(|(_, kind)| OBJECTS.contains(kind))
            .filter_map(variable)
            .collect()
    }
}

/// The names and types in an ELF file's symbol table.
fn symbols(elf: &[u8]) -> Option<Vec<(CString, u8)>> {
    let number = |at: usize, size: usize| {
        Some(elf.get(at..at + size)?.iter().rev().fold(0, |all, byte| all << 8 | *byte as usize))
    };
    let (first, size, count) = (number(0x28, 8)?, number(0x3a, 2)?, number(0x3c, 2)?);
    let section = |index: usize| first + index * size;
    let table = (0..count).map(section).find(|at| number(at + 4, 4) == Some(SYMBOL_TABLE))?;
    let names = number(section(number(table + 40, 4)?) + 24, 8)?;
    let symbol = |entry: &[u8]| {
        let name = elf.get(names + u32::from_le_bytes(*entry.first_chunk()?) as usize..)?;
        Some((std::ffi::CStr::from_bytes_until_nul(name).ok()?.to_owned(), entry[4] & 0xf))
    };
    let entries = elf.get(number(table + 24, 8)?..)?.get(..number(table + 32, 8)?)?;
    Some(entries.chunks_exact(SYMBOL_BYTES).filter_map(symbol).collect())
}
