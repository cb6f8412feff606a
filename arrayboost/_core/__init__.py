"""The mathematics, written against the Python array API standard (2024.12) alone.

Shape comments name their axes in the words of the glossary in docs/architecture.md.

Two rules keep the results identical, bit for bit, on every back end. Whatever is summed along an
axis is an integer, so the order of additions cannot matter. And floats meet only in elementwise
`+ - * /` between arrays, which IEEE 754 defines exactly. Only a bound that rules cuts out may break
them, since it leaves room for any rounding.
"""
