from scipy.special import fdtri


def corrections(method, n, p, share):
    m = n * share
    return 1.0, p * m / max(m - p + 1, 1) * fdtri(p, max(m - p + 1, 1), 0.975)
