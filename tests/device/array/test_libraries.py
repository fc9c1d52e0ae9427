"""Libraries that know nothing of the array API take our arrays as they take NumPy's."""

import importlib
import io
import warnings

import numpy as np
import pytest

# `m` is a matrix, `v` and `w` are vectors, `k` holds labels, and `u` is an image of bytes.
CALLS = {
    "numpy": [
        "saved(lambda f: numpy.save(f, m)), saved(lambda f: numpy.savetxt(f, m))",
        "numpy.load(io.BytesIO(saved(lambda f: numpy.savez(f, v, a=m))))['a']",
        "numpy.testing.assert_allclose(m, m), numpy.ma.masked_less(v, 0).sum()",
        "numpy.polynomial.Polynomial.fit(w, v, 2).coef, numpy.random.default_rng(0).choice(v, 3)",
    ],
    "matplotlib.figure": [
        "drawn(lambda a: (a.plot(w, v), a.scatter(w, v, c=k, s=w), a.errorbar(w, v, w)))",
        "drawn(lambda a: (a.imshow(m), a.contourf(m), a.pcolormesh(m), a.quiver(m, m)))",
        "drawn(lambda a: (a.hist(v), a.bar(w, v), a.fill_between(w, v), a.boxplot(m)))",
        "drawn(lambda a: (a.set_xlim(w.min(), w.max()), a.axhline(v.mean())))",
        "drawn(lambda a: (a.text(w[1], v[1], 'x'), a.pie(w), a.annotate('x', m[0, :2])))",
        "drawn(lambda a: (a.hist2d(w, v), a.step(w, v), a.stem(w, v), a.plot(m), a.imshow(u)))",
    ],
    "pandas": [
        "pandas.Series(v).cumsum(), pandas.Series(v, index=k).index",
        "pandas.DataFrame(m).describe()",
        "pandas.DataFrame({'v': v, 'k': k}).groupby('k').mean(), pandas.cut(v, 3).codes",
        "pandas.DataFrame({'w': w}).assign(v=v).corr(), pandas.Series(w) * v, v + pandas.Series(w)",
        "pandas.Series(w).iloc[k], pandas.Series([v[0], v[1]]).sum()",
    ],
    "xarray": [
        "xarray.DataArray(m, dims=('y', 'x'), coords={'y': w}).mean('x').sel(y=3.0)",
        "(xarray.DataArray(m) * xarray.DataArray(v)).std('dim_0'), xarray.DataArray(m).T[1:3]",
        "xarray.DataArray(v).rolling(dim_0=3).mean(), xarray.DataArray(m).where(m > 0).sum()",
    ],
    "einops": [
        "einops.rearrange(m, '(a b) c -> c a b', a=2), einops.repeat(v, 'a -> a b', b=2)",
        "einops.reduce(m, '(a b) c -> a', 'mean', b=3), einops.einsum(m, v, 'a b, a -> b')",
    ],
    "scipy": [
        "scipy.special.erf(v), scipy.special.softmax(m, 0), scipy.stats.norm.pdf(v, v[0], w)",
        "scipy.ndimage.gaussian_filter(m, 1), scipy.ndimage.label(m > 0)[0], scipy.fft.dct(v)",
        "scipy.signal.lfilter(*scipy.signal.butter(2, 0.3), v), scipy.signal.find_peaks(v)[0]",
        "scipy.signal.welch(v, nperseg=4)[1], scipy.signal.savgol_filter(v, 5, 2)",
        "scipy.linalg.lstsq(m, v)[0], scipy.linalg.expm(m[:8]), scipy.sparse.csr_array(m).T @ v",
        "scipy.interpolate.CubicSpline(w, v)(w / 2), scipy.interpolate.interp1d(w, v)(w[1:])",
        "scipy.spatial.KDTree(m).query(m, 2)[1], scipy.spatial.distance.cdist(m, m)",
        "scipy.optimize.minimize(lambda x: ((x - v) ** 2).sum(), w).x.round(2)",
        "scipy.optimize.curve_fit(lambda x, a, b: a * x + b, w, v)[0]",
        "scipy.integrate.solve_ivp(lambda t, y: -w * y, (0, 1), v).y",
        "scipy.integrate.simpson(v, x=w)",
        "scipy.stats.ttest_ind(v, w)[:], scipy.stats.linregress(w, v)[:], scipy.stats.rankdata(v)",
    ],
    "sklearn": [
        "sklearn.ensemble.RandomForestClassifier(3, random_state=0).fit(m, k).predict(m)",
        "sklearn.cluster.KMeans(2, random_state=0).fit_predict(m), sklearn.metrics.r2_score(v, w)",
        "sklearn.linear_model.LogisticRegression().fit(m, k).score(m, k)",
        "*sklearn.model_selection.train_test_split(m, k, random_state=0)",
        "sklearn.preprocessing.StandardScaler().fit_transform(m)",
        "sklearn.svm.SVC().fit(m, k).predict(m)",
    ],
    "skimage": [
        "skimage.filters.gaussian(m), skimage.filters.sobel(m), skimage.filters.threshold_otsu(u)",
        "skimage.measure.label(m > 0), skimage.morphology.dilation(u), skimage.feature.canny(m)",
        "skimage.transform.resize(m, (5, 5)), skimage.transform.rotate(m, 30)",
        "skimage.exposure.equalize_hist(u), skimage.util.img_as_float(u)",
        "skimage.filters.median(u), skimage.color.gray2rgb(u), skimage.transform.radon(m)",
        "skimage.measure.find_contours(m, 0)[0], skimage.restoration.denoise_tv_chambolle(m)",
        "skimage.segmentation.watershed(m), skimage.metrics.structural_similarity(u, u // 2)",
    ],
}


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def drawn(draw):
    from matplotlib.figure import Figure

    figure = Figure((2, 2), 40)
    draw(figure.subplots())
    return saved(lambda file: figure.savefig(file, format="raw"))


def outcome(module, call, put):
    m, package = np.random.default_rng(0).normal(size=(12, 8)), module.partition(".")[0]
    arrays = {"m": m, "v": m[:, 0].copy(), "w": np.arange(1.0, 13), "k": np.arange(12) % 3}
    arrays["u"] = np.uint8(128 + 40 * m)
    names = {"io": io, "saved": saved, "drawn": drawn, package: importlib.import_module(package)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return map(np.asarray, eval(f"({call},)", names | {k: put(x) for k, x in arrays.items()}))


@pytest.mark.parametrize(
    "rig_name", ["host_rig", pytest.param("distant_rig", marks=pytest.mark.exhaustive)]
)
@pytest.mark.parametrize(("module", "call"), [(k, x) for k, calls in CALLS.items() for x in calls])
def test_the_result_is_that_of_numpys_arrays(request, rig_name, module, call):
    pytest.importorskip(module)
    rig = request.getfixturevalue(rig_name)
    pairs = zip(outcome(module, call, rig.put), outcome(module, call, np.copy), strict=True)
    for found, expected in pairs:
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, 1e-6, 1e-9, strict=True)
        else:
            np.testing.assert_array_equal(found, expected, strict=True)


def test_a_filter_cannot_write_to_a_copy_unnoticed(rig):
    ndimage, x = pytest.importorskip("scipy.ndimage"), rig.put(np.ones(4, np.float32))
    with pytest.raises(ValueError, match="read-only"):
        ndimage.uniform_filter(x, output=x)


def test_any_installed_package_can_fill_what_it_allocates(distant_rig, tmp_path, monkeypatch):
    folder = tmp_path / "site-packages"
    folder.mkdir()
    lines = "def ones(x):", "out = np.zeros_like(x); np.asarray(out)[:] = 1; return out"
    (folder / "filling.py").write_text("import numpy as np\n" + " ".join(lines))
    monkeypatch.syspath_prepend(folder)
    x = distant_rig.put(np.zeros(3, "f"))
    assert pytest.importorskip("filling").ones(x).tolist() == [1, 1, 1]
    assert type(np.zeros_like(x)) is type(x)
