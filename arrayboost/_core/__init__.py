"""The mathematics, written against the Python array API standard (2024.12) alone.

Axes, as named in the shape comments:

    member    one learner being trained: a model, a bag, or a one-against-rest class
    source    one feature matrix; either one is shared by all members, or each has its own
    row       a sample
    feature   a column of one source
    column    a (source, feature) pair, flattened
    position  a place in a sorted order; the cut at a position falls just after it
    channel   one of the weighted sums that a criterion needs
    node      a node of a tree, numbered across all members

Two rules keep the results identical, bit for bit, on every back end. Whatever is summed along an
axis is an integer, so the order of additions cannot matter. And floats meet only in elementwise
`+ - * /` between arrays, which IEEE 754 defines exactly.
"""
