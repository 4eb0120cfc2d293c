//! What kparity and its recording library agree on. Both compile this file.

/// The environment variable with the path of the log, to which every process appends lines of JSON.
pub const LOG: &str = "KPARITY_RECORD_LOG";
/// What to record: any of the words below, with commas between them.
pub const WHAT: &str = "KPARITY_RECORD";
pub const CALLS: &str = "calls";
pub const DEVICE_TIMES: &str = "device";
pub const SNAPSHOTS: &str = "snapshots";
/// Of a short OpenCL kernel that is launched often, only some launches are timed.
pub const SAMPLES: &str = "samples";
/// The kernels for which that would be wrong, with commas between them.
pub const UNEVEN: &str = "KPARITY_RECORD_UNEVEN";
/// In nanoseconds.
pub const SHORT_LAUNCH: u64 = 150_000;
/// The folder for the contents of buffers and for code, each in a file that is named after its hash.
pub const BLOBS: &str = "KPARITY_RECORD_BLOBS";
/// The most bytes of snapshots.
pub const LIMIT: &str = "KPARITY_RECORD_LIMIT";
/// The numbers of the launches that the user chose, with commas between them.
pub const LAUNCHES: &str = "KPARITY_RECORD_LAUNCHES";
/// The real OpenCL drivers, with colons between them.
pub const DRIVERS: &str = "KPARITY_RECORD_DRIVERS";
/// Those in the user's `OCL_ICD_FILENAMES`. Some loaders ignore that variable, so they count only if
/// the loader opens this library under the name that kparity has put there.
pub const NAMED_DRIVERS: &str = "KPARITY_RECORD_NAMED_DRIVERS";
pub const NAMED_LIBRARY: &str = "opencl-named.so";
pub const CUPTI: &str = "KPARITY_RECORD_CUPTI";

/// The log starts with counters of 8 bytes. The first two are the bytes of events that were to be
/// written, and the bytes that the file has room for.
pub const HEADER_BYTES: usize = 64;
pub const MOST_LOG_BYTES: usize = 4 << 30;
