/* An ordinary C++ program for `make accuracy`: it indexes words, and rejects a few. */
#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace
{
constexpr unsigned word_count = 600, one_rejected_in = 300;

struct Filter {
    virtual ~Filter() = default;
    virtual std::string apply(std::string word) const = 0;
};

struct Named {
    virtual ~Named() = default;
    virtual const char *name() const
    {
        return "filter";
    }
};

/* Its second base is reached through a thunk. */
struct Reverse : Named, Filter {
    std::string apply(std::string word) const override
    {
        std::reverse(word.begin(), word.end());
        return word;
    }
};

struct Pad : Filter {
    std::string apply(std::string word) const override
    {
        return word.size() % 2 ? word + " with a tail too long to stay inline" : word;
    }
};

using Filters = std::vector<std::unique_ptr<Filter>>;

__attribute__((noinline)) std::string make_word(unsigned number, const Filters &filters)
{
    std::string word = std::to_string(number * 2654435761U % 997);
#ifdef __EXCEPTIONS
    if (number % one_rejected_in == 1)
        throw std::invalid_argument(word);
#endif
    for (const auto &filter : filters)
        word = filter->apply(std::move(word));
    return word;
}

__attribute__((noinline)) void add(std::map<std::string, unsigned> &counts, unsigned number,
                                   const Filters &filters)
{
#ifdef __EXCEPTIONS
    try {
        counts[make_word(number, filters)]++;
    } catch (const std::exception &error) {
        counts[error.what()] += one_rejected_in;
    }
#else
    counts[make_word(number, filters)] += number % one_rejected_in;
#endif
}
} // namespace

int main()
{
    Filters filters;
    filters.push_back(std::make_unique<Reverse>());
    filters.push_back(std::make_unique<Pad>());
    std::map<std::string, unsigned> counts;
    for (unsigned number = 0; number < word_count; number++)
        add(counts, number, filters);

    std::vector<std::pair<std::string, unsigned>> ranked(counts.begin(), counts.end());
    std::stable_sort(ranked.begin(), ranked.end(), [](const auto &left, const auto &right) {
        return left.second > right.second;
    });
    std::printf("%zu %s\n", ranked.size(), ranked.front().first.c_str());
}
