import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from indexer.arrays import unit
from retrieval.classify.calibration import calibrate
from retrieval.classify.methods import coordinate_descent, svm
from retrieval.classify.methods.coordinate_descent import BIAS_FEATURE, CompactRows, descend
from retrieval.classify.suspects import leave_one_out, suspect_labels


def noisy_problem(count, width):
    """A tenth of the pictures are left out."""
    chance = np.random.default_rng(count)
    features = unit(chance.standard_normal((count, width), np.float32))
    applies = features[:, 0] * width**0.5 + chance.normal(0, 0.7, count) > 0.8
    return features, np.where(applies, 1, -1) * (chance.random(count) > 0.1)


def liblinear_decisions(features, signs, cost, bias_feature=1):
    model = LinearSVC(C=cost, tol=1e-7, max_iter=100_000, intercept_scaling=bias_feature)
    return model.fit(features[signs != 0], signs[signs != 0]).decision_function(features)


def clusters(count, classes, width=64):
    chance = np.random.default_rng(0)
    members = np.arange(count) % classes
    features = unit(chance.standard_normal((classes, width))[members] + 0.8 * chance.standard_normal((count, width)))
    return features.astype(np.float32), members


def signs_for(members, classes):
    return np.where(members[:, None] == np.arange(classes), 1, -1)


@pytest.mark.parametrize(("count", "width", "cost"), [(300, 20, 1), (120, 400, 16), (400, 30, 1000)])
def test_the_line_search_matches_liblinear(count, width, cost, monkeypatch):
    features, signs = noisy_problem(count, width)
    monkeypatch.setattr(svm, "_MAX_GUESSES", 1)
    solution = svm.solve(svm.Design(features), signs, cost)
    np.testing.assert_allclose(solution.decisions, liblinear_decisions(features, signs, cost), atol=0.03)


@pytest.mark.parametrize(("count", "width", "cost"), [(300, 20, 1), (120, 400, 16)])
def test_coordinate_descent_matches_liblinear(count, width, cost):
    features, signs = noisy_problem(count, width)
    expected = liblinear_decisions(features, signs, cost, BIAS_FEATURE)
    for rows in (features, CompactRows.of(np.array_split(features, 3), count, width)):
        weights, decisions = descend(rows, np.column_stack([signs, -signs]), cost, seed=0, tolerance=1e-5)
        np.testing.assert_allclose(decisions, np.column_stack([expected, -expected]), atol=0.03)
        np.testing.assert_allclose(features @ weights[0, :-1] + weights[0, -1], expected, atol=0.03)


def test_a_solver_that_gives_up_says_so(monkeypatch, caplog):
    features, signs = noisy_problem(300, 20)
    monkeypatch.setattr(svm, "_MAX_SEARCHES", 1)
    monkeypatch.setattr(coordinate_descent, "_MAX_PASSES", 1)
    svm.solve_with_line_search(svm.Design(features), signs, 4)
    descend(features, signs[:, None], 4, seed=0)
    assert caplog.text.count("has not converged") == 2


def test_calibration_recovers_the_odds_that_drew_the_labels():
    chance = np.random.default_rng(0)
    decisions = chance.standard_normal((5000, 4))
    drawn = (2.5 * decisions + chance.gumbel(size=decisions.shape)).argmax(axis=1)
    single = calibrate(signs_for(drawn, 4), decisions, multi_label=False)
    assert single.slope == pytest.approx(2.5, abs=0.15)
    np.testing.assert_allclose(single.probabilities(decisions).sum(axis=1), 1)
    applies = 4 * decisions - 1 + chance.logistic(size=decisions.shape) > 0
    several = calibrate(np.where(applies, 1, -1), decisions, multi_label=True)
    assert (several.slope, several.offset) == pytest.approx((4, -1), abs=0.15)


def test_a_few_pictures_without_a_mistake_do_not_prove_certainty():
    signs = signs_for(np.arange(8) % 2, 2)
    assert calibrate(signs, signs, multi_label=False).probabilities(signs).max() == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("count", [30, 100])
def test_leave_one_out_equals_training_without_each_picture(count):
    features, members = clusters(count, 3)
    targets = np.eye(3, dtype=np.float32)[members]
    decisions = leave_one_out(features, targets)
    for row in (0, 7, count - 1):
        model = Ridge(0.1, fit_intercept=False).fit(np.delete(features, row, 0), np.delete(targets, row, 0))
        np.testing.assert_allclose(decisions[row], model.predict(features[[row]])[0], atol=1e-3)


def test_suspects_are_the_planted_mistakes():
    features, members = clusters(200, 5, width=256)
    given = members.copy()
    given[[3, 50]] = (0, 4)
    suspects = suspect_labels(features, signs_for(given, 5))
    assert {(one.row, one.label, one.likelier) for one in suspects} == {(3, 0, 3), (50, 4, 0)}

    signs = np.column_stack([signs_for(members, 5), np.where(members < 2, 1, -1)])
    signs[0, 5] = -1
    signs[2, 5] = 1
    suspects = suspect_labels(features, signs)
    assert {(one.row, one.label, one.likelier) for one in suspects} == {(0, None, 5), (2, 5, None)}
