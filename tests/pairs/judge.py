"""What a fit with some settings must give, from its definition. Nothing here imports ogive."""

from collections import Counter
from itertools import combinations_with_replacement, pairwise

import numpy as np
from pairs.options import CURVES
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_ndtr, log_softmax, softmax
from sklearn import metrics


def logit(z):
    return log_expit(z), log_expit(-z), log_expit(z) + log_expit(-z), -np.tanh(z / 2)


def probit(z):
    return log_ndtr(z), log_ndtr(-z), -(z**2 + np.log(2 * np.pi)) / 2, -z


def cloglog(z):
    z = np.clip(z, -500, 30)  # only a line search goes so far
    return np.log(-np.expm1(-np.exp(z))), -np.exp(z), z - np.exp(z), 1 - np.exp(z)


# For a distribution function F with the density f: log F, log(1 − F), log f, and f′/f.
LINKS = {link.__name__: link for link in (logit, probit, cloglog)}


def design(X, settings, weight):
    """Features by name, learned from the rows that have weight. Then those to standardise, and
    the formula's offset."""
    features, numbers, formula = {}, {}, settings.get("formula")
    for name, column in X.items():
        values = column.to_numpy()
        if name in settings.get("text", ()):
            features |= _tf_idf(name, values, weight, settings.get("ngrams", 1))
        elif values.dtype.kind == "O" or name in settings.get("categorical", ()):
            levels = sorted(set(values))
            if settings["C"] == np.inf and (settings.get("fit_intercept", True) or features):
                levels.remove(settings.get("reference", {}).get(name, levels[0]))
            features |= {f"{name}[{level}]": 1.0 * (values == level) for level in levels}
        elif not (formula and name == "x1"):
            known = ~np.isnan(values)
            numbers[name] = np.where(
                known, values, np.average(values[known], weights=weight[known])
            )
    derived = {f"{name}[missing]": 1.0 * X[name].isna() for name in numbers if X[name].hasnans}
    if settings.get("degree") == 2:
        for a, b in combinations_with_replacement(numbers, 2):
            derived[f"{a}^2" if a == b else f"{a}*{b}"] = numbers[a] * numbers[b]
    if formula == CURVES:
        derived |= {"log(x1)": np.log(X.x1), "x0:x1": X.x0 * X.x1}
    offset = X.x1.to_numpy() / 3 if formula and "offset" in formula else np.zeros(len(X))
    scaled = [*numbers, *derived]
    return numbers | derived | features, scaled, offset


def _tf_idf(name, texts, weight, ngrams):
    found = [text.split() for text in texts]
    found = [Counter(own + [" ".join(p) for p in pairwise(own) if ngrams > 1]) for own in found]
    words = sorted(set().union(*found))
    counts = np.array([[own[word] for word in words] for own in found])
    scores = counts * (1 + np.log((1 + weight.sum()) / (1 + weight @ (counts > 0))))
    scores /= np.linalg.norm(scores, axis=1, keepdims=True)
    return {f"{name}[{word}]": column for word, column in zip(words, scores.T, strict=True)}


class Judge:
    """The objective of docs/penalties.md, on the rows that `train` marks."""

    def __init__(self, rows, settings, linear, train=True):
        self.settings, self.linear, n = settings, linear, len(rows.y)
        self.link = LINKS[settings.get("link", "logit")]
        self.given = np.ones(n) if rows.sample_weight is None else rows.sample_weight
        features, to_scale, offset = design(rows.X, settings, self.given * train)
        self.names = list(features)
        self.A = np.column_stack(
            [np.ones(n) * settings.get("fit_intercept", True), *features.values()]
        )
        self.own_offset = offset[:, None]
        self.offset = self.own_offset + (0 if rows.offset is None else rows.offset.reshape(n, -1))
        self.y, self.whole_weight = rows.y, self.given
        if linear:
            self.Y = rows.y.reshape(n, -1)
        else:
            self.classes = np.unique(rows.y)
            self.Y = 1.0 * (rows.y[:, None] == self.classes)
            self.whole_weight = self.given * (self.Y @ self._class_weights())
            if len(self.classes) == 2:
                self.positive = settings.get("positive", self.classes[1])
                self.Y = self.Y[:, self.classes == self.positive]
        self.weight = self.whole_weight * train
        self.softmax = not linear and self.Y.shape[1] > 1 and "multi_class" not in settings
        mean = np.average(self.A, 0, self.given * train)
        self.spread = np.sqrt(np.average((self.A - mean) ** 2, 0, self.given * train))
        scaled = [False, *(name in to_scale and "standardize" in settings for name in self.names)]
        scale, factor = np.where(scaled, self.spread, 1), self._by_name("penalty_factor", 0, 1)
        ratio = settings.get("l1_ratio", 0.0)
        self.l1, self.l2 = ratio * factor * scale, (1 - ratio) * factor * scale**2

    def _class_weights(self):
        setting = self.settings.get("class_weight", {})
        if setting == "balanced":
            return self.given.sum() / len(self.classes) / (self.given @ self.Y)
        return np.array([setting.get(label, 1.0) for label in self.classes])

    def _by_name(self, setting, intercept, default):
        """A column's value goes for its levels too, but a bound spares its indicator."""
        given = self.settings.get(setting, {})
        owners = [name if "missing" in name else name.partition("[")[0] for name in self.names]
        return np.array([intercept, *(given.get(owner, default) for owner in owners)], float)

    def losses(self, z):
        """Each row's loss, and its derivative by z."""
        if self.linear:
            return np.square(z - self.Y).sum(axis=1) / 2, z - self.Y
        if self.softmax:
            logs = log_softmax(z, axis=1)
            return -(logs * self.Y).sum(axis=1), np.exp(logs) - self.Y
        log_yes, log_no, log_density, _ = self.link(z)
        logs = np.where(self.Y == 1, log_yes, log_no)
        return -logs.sum(axis=1), (1 - 2 * self.Y) * np.exp(log_density - logs)

    def information(self, z):
        """Each row's expected information f²/(F·(1 − F)), and the derivative of its logarithm."""
        log_yes, log_no, log_density, rate = self.link(z)
        over_yes, over_no = np.exp(log_density - log_yes), np.exp(log_density - log_no)
        return (over_yes * over_no)[:, 0], 2 * rate - over_yes + over_no

    def solve(self, C, columns=True):
        """(1 + features, outputs), as the difference of two parts that are each 0 or more, which
        makes |w| smooth. `columns` marks the coefficients that may leave 0."""
        lower = self._by_name("lower_bounds", -np.inf, -np.inf)
        if "not_negative" in self.settings:
            lower[1:] = [-np.inf if "missing" in name else 0 for name in self.names]
        upper = self._by_name("upper_bounds", np.inf, np.inf)
        centre = np.r_[0, self.A[:, 1:].mean(axis=0)] * self.A[0, 0]
        unit = 1 / np.sqrt(self.weight @ (self.A - centre) ** 2 + self.l2 / C + 1e-9)[:, None]
        ends = np.array([[lower, -upper], [upper, -lower]]).clip(0)
        ends = np.where(columns, ends, 0)[..., None] / unit + np.zeros(self.Y.shape[1])
        A, l1, l2 = self.A - centre, self.l1[:, None] / C, self.l2[:, None] / C

        def cost(parts):
            up, down = parts.reshape(ends.shape[1:]) * unit
            w = up - down
            z = A @ w + self.offset
            losses, gradients = self.losses(z)
            value = self.weight @ losses + np.sum(l2 * w**2 / 2 + l1 * (up + down))
            gradients *= self.weight[:, None]
            if "firth" in self.settings:  # less half the log-determinant of the information
                information, rate = self.information(z)
                root = np.sqrt(self.weight * information)[:, None] * A
                left, singular, _ = np.linalg.svd(root[:, A.any(axis=0)], full_matrices=False)
                value -= np.log(singular).sum()
                gradients -= np.square(left).sum(axis=1, keepdims=True) * rate / 2
            gradient = A.T @ gradients + l2 * w
            return value, (np.array([l1 + gradient, l1 - gradient]) * unit).ravel()

        limits = {"ftol": 1e-15, "gtol": 1e-7, "maxcor": 30}
        bounds, parts, value = ends.reshape(2, -1).T, ends[0].ravel(), np.inf
        while True:  # L-BFGS-B can stall, so start it again for as long as that helps
            found = minimize(cost, parts, jac=True, bounds=bounds, options=limits)
            if found.fun >= value - 1e-11:
                break
            parts, value = found.x, found.fun
        w = np.subtract(*parts.reshape(ends.shape[1:])) * unit
        w[0] -= centre @ w
        return w

    def linear_predictor(self, w):
        return self.A @ w + self.offset

    def outputs(self, z):
        """Fitted values, or a column of probabilities for each class in sorted order."""
        if self.linear:
            return z.reshape(self.y.shape)
        if z.shape[1] == 1:
            return np.exp(np.where(self.classes == self.positive, *self.link(z)[:2]))
        return softmax(z, axis=1) if self.softmax else expit(z) / expit(z).sum(1, keepdims=True)

    def labels(self, z):
        if z.shape[1] > 1:
            return self.classes[z.argmax(axis=1)]
        wrong_yes, wrong_no = self.settings.get("costs", (1, 1))
        threshold = self.settings.get("threshold", wrong_yes / (wrong_yes + wrong_no))
        other = self.classes[self.classes != self.positive]
        return np.where(np.exp(self.link(z[:, 0])[0]) > threshold, self.positive, other)

    def predictions(self, z):
        """For a linear predictor that has no offset yet. It gets the one that the fit keeps."""
        z = z + self.own_offset
        return {"outputs": self.outputs(z)} | ({} if self.linear else {"labels": self.labels(z)})

    def score(self, z, rows):
        """The score of a linear predictor on some rows, as the setting `scoring` defines it."""
        y, outputs, weight = self.y[rows], self.outputs(z)[rows], self.given[rows]
        match self.settings.get("scoring"):
            case "f1":
                found = self.labels(z)[rows]
                return metrics.f1_score(y, found, pos_label=self.positive, sample_weight=weight)
            case "roc_auc":
                return metrics.roc_auc_score(y, outputs[:, 1], sample_weight=weight)
            case "neg_brier_score":
                squares = np.square(outputs - (y[:, None] == self.classes)).sum(axis=1)
                return -np.average(squares, weights=weight) / (2 if len(self.classes) == 2 else 1)
            case "neg_mean_absolute_error":
                return -np.average(np.abs(outputs - y), 0, weight).mean()
        if self.linear:
            return metrics.r2_score(y, outputs, sample_weight=weight)
        logs = np.log(outputs[y[:, None] == self.classes])
        return np.average(logs, weights=self.whole_weight[rows])

    def left_out_residuals(self, C):
        """Ridge regression's residual for each row, in a fit without that row."""
        inverse = np.linalg.pinv(self.A.T * self.weight @ self.A + np.diag(self.l2 / C))
        hat, y = self.A @ inverse @ self.A.T * self.weight, self.Y - self.offset
        return (y - hat @ y) / (1 - np.diag(hat))[:, None]

    def standard_errors(self, w, cluster):
        """Of a fit with one output and frequency weights, by R's conventions."""
        used = self.A.any(axis=0)
        A, z, n = self.A[:, used], self.linear_predictor(w), self.weight.sum()
        gradients, k = self.losses(z)[1], A.shape[1]
        curvature = 1.0 if self.linear else self.information(z)[0]
        bread = np.linalg.inv(A.T * (self.weight * curvature) @ A)
        if cluster is not None:
            keys = np.unique(cluster[self.weight > 0])
            sums = (keys[:, None] == cluster) * self.weight @ (A * gradients)
            factor = len(keys) / (len(keys) - 1) * ((n - 1) / (n - k) if self.linear else 1)
            covariance = factor * bread @ sums.T @ sums @ bread
        elif "cov" in self.settings:
            covariance = bread @ ((A * gradients).T * self.weight @ (A * gradients)) @ bread
        else:
            covariance = bread * (
                self.weight @ gradients[:, 0] ** 2 / (n - k) if self.linear else 1
            )
        names = np.array(["intercept", *self.names])[used].tolist()
        return dict(zip(names, np.sqrt(np.diag(covariance)), strict=True))

    def aic(self, w, columns):
        loss, n = self.weight @ self.losses(self.linear_predictor(w))[0], self.weight.sum()
        size = np.linalg.matrix_rank(self.A[:, columns]) * (self.Y.shape[1] - self.softmax)
        misfit = n * (np.log(4 * np.pi * loss / n) + 1) + 2 if self.linear else 2 * loss
        return misfit + 2 * size

    def network(self, names, layers, C):
        """The linear predictor of given layers, without any offset, and their cost J."""
        (first, biases), (last, bias) = layers
        first = first[:, [names.index(name) for name in self.names]]
        z = expit(self.A[:, 1:] @ first.T + biases) @ last.T + bias
        penalty = (np.sum(self.l2[1:] * first**2) + np.sum(last**2)) / (2 * C)
        return z, (self.weight @ self.losses(z + self.offset)[0] + penalty) / self.weight.sum()
