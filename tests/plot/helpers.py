import io

from matplotlib.text import Text


def texts_of(ax):
    ax.figure.savefig(io.BytesIO(), format="png")
    return [x.get_text() for x in ax.figure.findobj(Text)]
