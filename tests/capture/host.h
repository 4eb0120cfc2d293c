// What both programs' hosts share. Each word on the command line changes something.
#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#include "shared.h"

static std::set<std::string> words;
static bool has(const char* word) { return words.count(word) > 0; }

const int TURNS = 3, HEIGHT = 32;
const float WEIGHTS[2 * RADIUS + 1] = {0.125f, 0.25f, 0.25f, 0.25f, 0.125f};
static int count() { return has("large") ? 1 << 22 : 1 << 14; }
static int chain() { return has("million") ? 1000000 : has("chain") ? 20000 : 0; }

static std::vector<float> input() {
    std::vector<float> all(count());
    for (size_t i = 0; i < all.size(); i++) all[i] = 1 + (i * 7919 % 1024) / 1024.f;
    if (has("upload")) all[77] = 9;
    return all;
}

static std::vector<unsigned> picture() {
    std::vector<unsigned> all(WIDTH * HEIGHT);
    for (size_t i = 0; i < all.size(); i++) all[i] = i * 2654435761u;
    return all;
}

// The list as it is at `address`.
static std::vector<Node> list_at(const void* address) {
    std::vector<Node> all(NODES);
    for (int i = 0; i < NODES; i++) {
        all[i] = {i + 0.5f, i % 3, i < 3 ? 0 : (unsigned long)((const Node*)address + i / 3)};
    }
    return all;
}

static int finish(const std::vector<float>& partials) {
    double sum = 0;
    for (float each : partials) sum += each;
    printf("total %.0f\n", sum);
    fflush(stdout);
    if (has("crash")) *(volatile int*)nullptr = 0;
    if (has("sleep")) usleep(1500000);
    if (has("hang")) {
        fclose(fopen("hangs", "w"));
        pause();
    }
    return has("fail") ? 7 : 0;
}
