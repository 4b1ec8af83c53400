/* Floating point: gravity between bodies, a Fourier transform with libm, and a float filter. */
#include <math.h>

#include "workload.h"

enum { BODIES = 24, POINTS = 1024, TAPS = 16, AXES = 3 };

struct body {
    double position[AXES], velocity[AXES], mass;
};

static struct body bodies[BODIES];
static double real[POINTS], imaginary[POINTS];
static float signal_in[POINTS + TAPS], taps[TAPS];

static double random_fraction(uint32_t *seed)
{
    return (next_random(seed) >> 8) / (double)(1 << 24);
}

static void attract(struct body *a, struct body *b, double step)
{
    double apart[AXES];
    double squared = 0.25; /* softened, so that rounding differences do not grow */
    for (int axis = 0; axis < AXES; axis++) {
        apart[axis] = a->position[axis] - b->position[axis];
        squared += apart[axis] * apart[axis];
    }
    double pull = step / (squared * sqrt(squared));
    for (int axis = 0; axis < AXES; axis++) {
        a->velocity[axis] -= apart[axis] * b->mass * pull;
        b->velocity[axis] += apart[axis] * a->mass * pull;
    }
}

static double simulate_gravity(uint32_t *seed)
{
    const double step = 0.01;
    for (int i = 0; i < BODIES; i++) {
        bodies[i] = (struct body){.mass = random_fraction(seed)};
        for (int axis = 0; axis < AXES; axis++)
            bodies[i].position[axis] = 4 * random_fraction(seed);
    }
    double energy = 0;
    for (int tick = 0; tick < 10; tick++) {
        for (struct body *body = bodies; body < bodies + BODIES; body++) {
            for (struct body *other = body + 1; other < bodies + BODIES; other++)
                attract(body, other, step);
            for (int axis = 0; axis < AXES; axis++) {
                body->position[axis] += step * body->velocity[axis];
                energy += body->mass * body->velocity[axis] * body->velocity[axis];
            }
        }
    }
    return energy;
}

/* Decimation in frequency; the result is left in bit-reversed order. */
static void transform(void)
{
    for (int half = POINTS / 2; half > 0; half /= 2) {
        for (int k = 0; k < half; k++) {
            double cosine = cos(M_PI * k / half);
            double sine = -sin(M_PI * k / half);
            for (int i = k; i < POINTS; i += 2 * half) {
                double x = real[i] - real[i + half];
                double y = imaginary[i] - imaginary[i + half];
                real[i] += real[i + half];
                imaginary[i] += imaginary[i + half];
                real[i + half] = x * cosine - y * sine;
                imaginary[i + half] = x * sine + y * cosine;
            }
        }
    }
}

/* Samples and taps are short binary fractions, so single precision is exact here. */
static double filter_and_find_peak(uint32_t *seed)
{
    for (size_t i = 0; i < COUNT_OF(signal_in); i++)
        signal_in[i] = (float)((int)(next_random(seed) % 512) - 256) / 256;
    for (int i = 0; i < POINTS; i++) {
        float sum = 0;
        for (int tap = 0; tap < TAPS; tap++)
            sum += signal_in[i + tap] * taps[tap];
        real[i] = sum;
        imaginary[i] = 0;
    }
    transform();
    double peak = 0;
    for (int i = 0; i < POINTS; i++) {
        double power = real[i] * real[i] + imaginary[i] * imaginary[i];
        if (power > peak)
            peak = power;
    }
    return 10 * log10(peak);
}

int main(int argc, char **argv)
{
    for (int tap = 0; tap < TAPS; tap++)
        taps[tap] = (float)((tap + 1) * (TAPS - tap)) / 128;
    uint32_t seed = 2;
    uint32_t checksum = 0;
    /* Few digits are kept: x87 and fused multiply-add round the last ones differently. */
    for (int round = scaled(argc, argv, 350); round > 0; round--) {
        checksum = mix(checksum, (uint32_t)(1000 * simulate_gravity(&seed)));
        checksum = mix(checksum, (uint32_t)(1000 * filter_and_find_peak(&seed)));
    }
    return finish(checksum);
}
