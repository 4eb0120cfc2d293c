// An OpenCL program. It opens the loader itself, and so needs no headers.
#include <algorithm>
#include <chrono>
#include <dlfcn.h>
#include <fstream>
#include <sstream>

#include "host.h"

using Handle = void*;
using Size = size_t;
const Size GPU = 4, ANY = 0xffffffff, READ_WRITE = 1, COPY_HOST = 32, NONE = 0;

template <class Result = int, class... Arguments> Result cl(const std::string& name, Arguments... arguments) {
    static void* loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    return ((Result(*)(Arguments...))dlsym(loader, ("cl" + name).c_str()))(arguments...);
}

static Handle device, context, program;
struct Local { Size bytes; };
struct Shared { void* address; };

static void set(Handle kernel, int index, Local local) { cl("SetKernelArg", kernel, index, local.bytes, NONE); }
static void set(Handle kernel, int index, Shared it) { cl("SetKernelArgSVMPointer", kernel, index, it.address); }
template <class T> void set(Handle kernel, int index, T value) { cl("SetKernelArg", kernel, index, sizeof value, &value); }

struct Shape { std::vector<Size> global, local, offset; };

template <class... Arguments> Handle launch(Handle queue, const char* name, Shape shape, Arguments... arguments) {
    Handle kernel = cl<Handle>("CreateKernel", program, name, NONE);
    int index = 0;
    (set(kernel, index++, arguments), ...);
    if (cl("EnqueueNDRangeKernel", queue, kernel, shape.global.size(), shape.offset.data(), shape.global.data(),
           shape.local.data(), NONE, NONE, NONE)) exit(3);
    return kernel;
}

static Handle buffer(Size bytes, const void* data = nullptr) {
    std::vector<char> zeros(bytes);
    return cl<Handle>("CreateBuffer", context, READ_WRITE | COPY_HOST, bytes, data ? data : zeros.data(), NONE);
}

static Handle new_queue() { return cl<Handle>("CreateCommandQueue", context, device, NONE, NONE); }

static void start() {
    Handle platforms[8];
    unsigned found = 0;
    cl("GetPlatformIDs", 8, platforms, &found);
    for (Size kind : {GPU, ANY}) {
        for (unsigned at = 0; at < found && !device; at++) cl("GetDeviceIDs", platforms[at], kind, 1, &device, NONE);
    }
    context = cl<Handle>("CreateContext", NONE, 1, &device, NONE, NONE, NONE);
}

static void build(const std::string& smooth) {
    std::stringstream file;
    file << std::ifstream("pipeline.cl").rdbuf();
    std::string text = file.str(), flags = "-I . -DSMOOTH=" + smooth;
    flags += has("wrong") ? " -D WRONG" : has("slow") ? " -DSLOW" : has("renamed") ? " -DBACKWARDS" : "";
    const char* source = text.c_str();
    program = cl<Handle>("CreateProgramWithSource", context, 1, &source, NONE, NONE);
    if (cl("BuildProgram", program, NONE, NONE, flags.c_str(), NONE, NONE)) exit(4);
    if (!has("binary")) return;
    Size size;
    cl("GetProgramInfo", program, 0x1165, sizeof size, &size, NONE);
    char* binary = new char[size];
    cl("GetProgramInfo", program, 0x1166, sizeof binary, &binary, NONE);
    program = cl<Handle>("CreateProgramWithBinary", context, 1, &device, &size, &binary, NONE, NONE);
    cl("BuildProgram", program, NONE, NONE, "", NONE, NONE);
}

static void shade_and_walk() {
    Handle queue = new_queue();
    const unsigned RGBA_UNORM[] = {0x10b5, 0x10d2}, CLAMP = 0x1132, NEAREST = 0x1140;
    Handle image = cl<Handle>("CreateImage2D", context, READ_WRITE | COPY_HOST, RGBA_UNORM, Size(WIDTH), Size(HEIGHT),
                              NONE, picture().data(), NONE);
    Handle sampler = cl<Handle>("CreateSampler", context, 0, CLAMP, NEAREST, NONE);
    launch(queue, "shade", {{128, HEIGHT}, {16, 8}}, image, sampler, buffer(4 * WIDTH * HEIGHT), WIDTH);
    void* nodes = cl<void*>("SVMAlloc", context, READ_WRITE, NODES * sizeof(Node), 0);
    cl("EnqueueSVMMemcpy", queue, 1, nodes, list_at(nodes).data(), NODES * sizeof(Node), NONE, NONE, NONE);
    launch(queue, "walk", {{NODES}, {32}}, Shared{nodes}, buffer(4 * NODES));
    cl("Finish", queue);
}

static void time_a_chain(Handle queue) {
    Size one = 1;
    Handle kernel = launch(queue, "ramp", {{1}, {1}}, buffer(4));
    cl("Finish", queue);
    auto enqueue = (int (*)(...))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clEnqueueNDRangeKernel");
    auto began = std::chrono::steady_clock::now();
    for (int at = 1; at < chain(); at++) {
        enqueue(queue, kernel, 1, NONE, &one, &one, NONE, NONE, NONE);
        if (at % 500 == 0) cl("Finish", queue);
    }
    cl("Finish", queue);
    printf("%.2f us for each launch\n", (std::chrono::steady_clock::now() - began).count() / 1e3 / chain());
}

int main(int argc, char** argv) {
    words = {argv + 1, argv + argc};
    start();
    if (has("idle")) return 0;
    std::string smooth = has("renamed") ? "tap_filter" : "smooth";
    build(smooth);
    Handle queue = new_queue();
    if (chain()) return time_a_chain(queue), 0;
    int n = count();
    Size bytes = 4 * n, group = has("groups") ? 128 : 64;
    Shape line = {{Size(n)}, {64}};
    Handle in = buffer(bytes), a = buffer(bytes + (has("longer") ? 4096 : 0)), b = buffer(bytes);
    if (has("pool")) {
        Handle pool = buffer(2 * bytes);
        Size regions[] = {0, bytes, bytes, bytes};
        a = cl<Handle>("CreateSubBuffer", pool, READ_WRITE, 0x1220, regions, NONE);
        b = cl<Handle>("CreateSubBuffer", pool, READ_WRITE, 0x1220, regions + 2, NONE);
    }
    cl("EnqueueWriteBuffer", queue, in, 1, NONE, bytes, input().data(), NONE, NONE, NONE);
    if (has("transfers")) {
        std::vector<char> data(64 << 20);
        Handle target = buffer(data.size());
        for (int at = 0; at < 200; at++) cl("EnqueueWriteBuffer", queue, target, 1, NONE, data.size(), data.data(), NONE, NONE, NONE);
    }
    launch(queue, "prepare", line, in, a, Settings{has("gain") ? 3.f : 2.f, n});
    Handle weights = buffer(sizeof WEIGHTS, WEIGHTS);
    for (int turn = 0; turn < TURNS; turn++, std::swap(a, b)) launch(queue, smooth.c_str(), line, n, turn, weights, a, b);
    std::vector<float> partials(n / group);
    Handle sums = buffer(4 * partials.size());
    launch(queue, "total", {{Size(n)}, {group}}, a, sums, Local{4 * group}, n);
    if (has("all")) {
        std::thread(shade_and_walk).join();
        launch(queue, "pick", line, in, buffer(bytes), buffer(4), n);
    }
    if (has("split")) launch(queue, "split", line, in, buffer(bytes), buffer(bytes));
    if (has("fork") && fork() == 0) exit(0);
    if (has("ramp")) launch(queue, "ramp", {{64}, {32}, {128}}, buffer(4 * 192));
    cl("EnqueueReadBuffer", queue, sums, 1, NONE, 4 * partials.size(), partials.data(), NONE, NONE, NONE);
    return finish(partials);
}
