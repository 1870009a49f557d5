"""Solution to debug_centre.

Z = (H - mean) W, where the mean of each column of H is taken over the nodes.
"""


def centre(H, W):
    centred = H - H.mean(axis=0)  # (n, d)

    def backward(dZ):
        dcentred = dZ @ W.T
        # The mean depends on H as well.
        return dcentred - dcentred.mean(axis=0), centred.T @ dZ

    return centred @ W, backward
