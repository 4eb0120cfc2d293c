// What table.h describes: a pair's arguments and its two sides.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

using std::size_t;
using std::string;
using std::vector;
using Bytes = string;
using Number = long double;  // Holds every 64-bit integer exactly.
using Handle = void*;

// One scalar of an element. `kind` is 'i', 'u' or 'f'.
struct Lane { size_t offset; char kind; size_t size; };
struct Layout { size_t count, stride; vector<Lane> lanes; };

// Uniform: the two bounds, then the least and greatest value. Normal: mean and deviation.
// Iota: start and step. Cycle: the values.
enum class Draw { Uniform, Normal, Iota, Cycle };
struct Fill { Draw draw; size_t lanes; vector<Number> numbers; };

enum class Role { Input, Scratch, Each, Sorted, Sum };  // The last three are outputs.
struct Tolerance { bool is_default; double ulp, abs, rel; };
struct Arg {
    string name;
    Layout layout;
    string file;         // Its contents, or else
    vector<Fill> fills;  // one for each member, or else it is blank.
    Role role;
    vector<Tolerance> tolerances;  // One for each lane.
    bool may_be_nan, may_be_unchanged, may_be_partial;
};

enum class Space { Value, Buffer, Symbol, Local, Image, Surface, Null };
enum class Address { Wrap, Clamp, Mirror, Border };  // In the order of CUaddress_mode.
struct Sampling { Address address; bool linear, normalized, as_floats; };
struct Place { size_t arg, offset; };  // The offset is in bytes.
// The pointers of one field take its targets in turn. After each turn a target moves on by `stride`.
struct Target { bool is_null; size_t arg, offset, stride; };
struct Pointers { vector<size_t> offsets; vector<Target> targets; };
// An argument as one side sees it.
struct View {
    Space space;
    Layout layout, host;  // The lanes that the side and the host share, as each of them has them.
    size_t extent[3];     // Width, height and depth, with 0 for none.
    Sampling sampling;
    Place home;  // The argument itself, unless it is a view into another.
    vector<Pointers> pointers;
};

struct Symbol { size_t arg; string name; };
struct Build {
    string source;         // Empty if the side runs compiled code.
    uint64_t source_hash;  // As it was bundled.
    string nvrtc, cubin, ptx;
    vector<string> flags;
    std::map<string, string> entries;  // Each with its name in the bundled code.
    vector<Symbol> symbols;
};
struct Parameter { size_t arg; bool is_sampler; };
struct Step {
    string name;
    size_t build;
    string entry;
    vector<Parameter> parameters;
    vector<size_t> global, local;  // With no `local` the OpenCL driver chooses.
    unsigned shared_bytes;
    bool is_cooperative = false;
    vector<size_t> cluster = {};
};
// The steps from `first` up to `end` run `count` times. After each turn, each argument of a swap
// gets the buffer of the next.
struct Repeat { size_t first, end, count; vector<vector<size_t>> swaps; };
struct Side {
    string label;
    bool is_cuda;
    string uuid;
    vector<View> views;
    vector<Build> builds;
    vector<Step> steps;
    vector<Repeat> repeats;
};

[[noreturn]] inline void fail(const string& why) { throw std::runtime_error(why); }

inline Bytes read_file(const string& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) fail("cannot read " + path + "; run this from the bundle's folder");
    std::ostringstream bytes;
    bytes << file.rdbuf();
    return bytes.str();
}

template <class T> Bytes bytes_of(T value) { return Bytes((const char*)&value, sizeof value); }

inline string hex(const unsigned char (&uuid)[16]) {
    char text[33];
    for (int i = 0; i < 16; i++) std::snprintf(text + 2 * i, 3, "%02x", uuid[i]);
    return text;
}

// A library that is opened at run time, so that building needs no SDK.
struct Library {
    string name;
    Handle handle;
    explicit Library(const string& name) : name(name), handle(dlopen(name.c_str(), RTLD_NOW)) {}

    template <class Function> Function* find(const char* function) const {
        if (!handle) fail("cannot load " + name);
        Handle found = dlsym(handle, function);
        if (!found) fail(name + " has no " + function);
        return (Function*)found;
    }
};

inline void check(int status, const char* function) {
    if (status) fail(string(function) + " gave error " + std::to_string(status));
}

// Declares a library's function as a variable of the same name; CHECKED calls one that gives a status.
#define IMPORT(library, result, name, ...) \
    result (*name)(__VA_ARGS__) = library.find<result(__VA_ARGS__)>(#name)
#define CHECKED(function, ...) check(function(__VA_ARGS__), #function)

// One kernel parameter: its bytes, or the size of OpenCL's local memory.
struct Bound { Bytes bytes; size_t local_size = 0; bool is_address = false; };
struct Launch { Handle kernel; Step step; vector<Bound> parameters; };

// One API on one device, with one in-order queue.
struct Device {
    string name;
    virtual ~Device() = default;
    virtual Handle allocate(size_t size) = 0;
    // Memory whose Handle is its address.
    virtual Handle allocate_addressable(size_t size) { return allocate(size); }
    virtual void write(Handle to, const Bytes& bytes) = 0;
    virtual Bytes read(Handle from, size_t size) = 0;
    virtual void fill(Handle to, unsigned char byte, size_t size) = 0;
    virtual void copy(Handle from, Handle to, size_t size) = 0;
    virtual Handle image(const View& view, const Bytes& texels) = 0;  // A surface starts with none.
    virtual Handle image_parameter(Handle image, const View&) { return image; }
    virtual void copy_image(Handle image, Handle memory, const View& view, bool to_image) = 0;
    virtual Handle sampler(Sampling) { fail("only OpenCL has samplers"); }
    virtual Handle load(const Build& build) = 0;
    virtual void write_symbol(Handle, const string&, const Bytes&) { fail("only CUDA has symbols"); }
    virtual Handle kernel(Handle module, const Step& step) = 0;
    virtual void enqueue(const Launch& launch, bool timed) = 0;
    virtual double elapsed_us() = 0;  // Of the last timed launch, after finish().
    virtual void finish() = 0;
};
