/*
 * C++ names and virtual calls. Drawing a polygon costs a unit for each side:
 *
 *   Polygon<3>::draw 25%    Polygon<4>::draw 33%    Polygon<5>::draw 42%
 *
 * Usage: shapes [ROUNDS]
 */
#include <cstdio>

#include "work.h"

namespace shapes
{

struct Shape {
    virtual uint32_t draw(uint32_t state) const = 0;
};

template <int Sides> struct Polygon : Shape {
    DISTINCT uint32_t draw(uint32_t state) const override
    {
        return work(state, Sides * 1000) + 1;
    }
};

} // namespace shapes

int main(int argc, char **argv)
{
    const shapes::Polygon<3> triangle;
    const shapes::Polygon<4> square;
    const shapes::Polygon<5> pentagon;
    const shapes::Shape *const scene[] = {&triangle, &square, &pentagon};
    uint32_t state = 1;
    for (long round = argument_or(argc, argv, 1, 500); round > 0; round--) {
        for (const shapes::Shape *shape : scene)
            state = shape->draw(state);
    }
    std::printf("%08x\n", static_cast<unsigned>(state));
    return 0;
}
