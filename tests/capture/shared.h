// For the hosts and the kernels of both programs.
#pragma once

#define WIDTH 100
#define RADIUS 2
#define NODES 64

typedef struct {
    float gain;
    int n;
} Settings;

// `next` is an address.
typedef struct {
    float value;
    int weight;
    unsigned long next;
} Node;
