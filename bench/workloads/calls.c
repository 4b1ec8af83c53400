/* Calls: a recursive-descent parser, a tree walked through function pointers, a game search. */
#include "workload.h"

#define OUT_OF_LINE __attribute__((noinline))

enum { DEPTH = 9, MOST_NODES = 4 << DEPTH, QUEENS = 7 };

struct node {
    uint32_t (*evaluate)(const struct node *node, uint32_t x);
    const struct node *left, *right;
    uint32_t value;
};

struct parser {
    const char *next;
    struct node nodes[MOST_NODES];
    int used;
};

static uint32_t constant(const struct node *node, uint32_t x)
{
    (void)x;
    return node->value;
}

static uint32_t variable(const struct node *node, uint32_t x)
{
    (void)node;
    return x;
}

static uint32_t add(const struct node *node, uint32_t x)
{
    return node->left->evaluate(node->left, x) + node->right->evaluate(node->right, x);
}

static uint32_t multiply(const struct node *node, uint32_t x)
{
    return node->left->evaluate(node->left, x) * node->right->evaluate(node->right, x);
}

static char *write_expression(char *out, int depth, uint32_t *seed)
{
    uint32_t choice = next_random(seed);
    if (depth == 0 || choice % 16 == 0) {
        *out++ = "123456789xxx"[choice / 16 % 12];
        return out;
    }
    *out++ = '(';
    out = write_expression(out, depth - 1, seed);
    *out++ = choice & 16 ? '+' : '*';
    out = write_expression(out, depth - 1, seed);
    *out++ = ')';
    return out;
}

OUT_OF_LINE static int accept(struct parser *parser, char token)
{
    if (*parser->next != token)
        return 0;
    parser->next++;
    return 1;
}

OUT_OF_LINE static const struct node *make(struct parser *parser, struct node node)
{
    parser->nodes[parser->used] = node;
    return &parser->nodes[parser->used++];
}

static const struct node *parse_sum(struct parser *parser);

OUT_OF_LINE static const struct node *parse_atom(struct parser *parser)
{
    if (accept(parser, 'x'))
        return make(parser, (struct node){.evaluate = variable});
    if (!accept(parser, '('))
        return make(parser, (struct node){.evaluate = constant, .value = *parser->next++ - '0'});
    const struct node *inner = parse_sum(parser);
    accept(parser, ')');
    return inner;
}

OUT_OF_LINE static const struct node *parse_product(struct parser *parser)
{
    const struct node *left = parse_atom(parser);
    while (accept(parser, '*'))
        left = make(parser, (struct node){multiply, left, parse_atom(parser), 0});
    return left;
}

OUT_OF_LINE static const struct node *parse_sum(struct parser *parser)
{
    const struct node *left = parse_product(parser);
    while (accept(parser, '+'))
        left = make(parser, (struct node){add, left, parse_product(parser), 0});
    return left;
}

OUT_OF_LINE static int attacked(const int *columns, int row, int column)
{
    for (int i = 0; i < row; i++) {
        if (columns[i] == column || abs(columns[i] - column) == row - i)
            return 1;
    }
    return 0;
}

OUT_OF_LINE static uint32_t place_queens(int *columns, int row)
{
    uint32_t solutions = row == QUEENS;
    for (int column = 0; row < QUEENS && column < QUEENS; column++) {
        columns[row] = column;
        if (!attacked(columns, row, column))
            solutions += place_queens(columns, row + 1);
    }
    return solutions;
}

int main(int argc, char **argv)
{
    static char source[MOST_NODES + 1];
    static struct parser parser;
    uint32_t seed = 3;
    uint32_t checksum = 0;
    for (int round = scaled(argc, argv, 2500); round > 0; round--) {
        *write_expression(source, DEPTH, &seed) = '\0';
        parser.next = source;
        parser.used = 0;
        const struct node *tree = parse_sum(&parser);
        for (uint32_t x = 0; x < 12; x++)
            checksum = mix(checksum, tree->evaluate(tree, x));
        int columns[QUEENS] = {round % QUEENS};
        checksum = mix(checksum, place_queens(columns, 1));
    }
    return finish(checksum);
}
