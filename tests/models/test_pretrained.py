"""The SVM on a pretrained network's features. The networks here are tiny, random and local."""

import io
import json
import shutil
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.svm import SVC, OneClassSVM

from kvis.core.errors import KvisError
from kvis.data.images.batch import ImageBatch
from kvis.models.pretrained import backbone
from kvis.models.pretrained.model import PretrainedSettings, Reader
from tests.models.pixels import image_problem, in_slices, out_of_memory, save_tiny_network, thawed
from tests.models.training import finished, preset, trained

transformers = pytest.importorskip("transformers")


def colours(count, seed=0):
    y = np.arange(count) % 3
    noise = np.random.default_rng(seed).uniform(0, 120, (count, 3, 8, 8))
    return image_problem(noise + 120 * np.eye(3)[y, :, None, None], y)


SEEN, NEW = colours(18), colours(9, seed=1)


@pytest.fixture
def settings(tmp_path):
    return PretrainedSettings(save_tiny_network(tmp_path / "tiny"))


@pytest.fixture
def encoded(monkeypatch):
    """The images that have gone through a network."""
    images, prepared = [], backbone._prepared
    monkeypatch.setattr(backbone, "_prepared", lambda p, i: images.append(i) or prepared(p, i))
    return images


def test_it_is_svc_on_the_features(settings):
    run = settings.start(SEEN, "cpu")
    assert (run.ready, run.phase) == (False, f"loading {settings.source}")
    assert "encoding images, 50%" in in_slices(run)
    model = run.freeze()
    oracle = SVC(C=10, decision_function_shape="ovo").fit(model.read(SEEN.images), SEEN.y)
    scores = model.scores(model.read(NEW.images))
    np.testing.assert_allclose(scores.T, -oracle.decision_function(model.read(NEW.images)), 0, 5e-3)
    np.testing.assert_array_equal(model.decide(scores)[0], NEW.y)
    assert model.read(NEW.images.take(slice(0))).shape == (0, 24)


@pytest.mark.parametrize("kind", ["Dinov2Model", "ResNetModel", "ViTForImageClassification"])
@pytest.mark.parametrize("size", [(40, 30), (7, 3), (1, 1)], ids=str)
def test_features_come_from_the_original_by_the_models_own_processor(tmp_path, kind, size):
    source, file = save_tiny_network(tmp_path, kind=kind), io.BytesIO()
    noise = np.random.default_rng(0).integers(256, size=(*size[::-1], 3), dtype=np.uint8)
    Image.fromarray(noise).save(file, "PNG")
    batch = ImageBatch.of(np.zeros((1, 1, 8, 8), np.uint8))
    batch.originals[0] = file.getvalue()
    resized = np.array(Image.fromarray(noise).resize((16, 16), Image.Resampling.BILINEAR))
    pixels = torch.tensor(resized / 127.5 - 1, dtype=torch.float32).permute(2, 0, 1)
    with torch.no_grad():
        output = transformers.AutoModel.from_pretrained(source)(pixels[None])
    summary = output.last_hidden_state[:, 0] if "ViT" in kind else output.pooler_output.flatten(1)
    np.testing.assert_allclose(Reader(source)(batch), summary / summary.norm(), atol=1e-5)


def test_a_masked_autoencoder_sees_the_whole_image_every_time(tmp_path):
    source, image = save_tiny_network(tmp_path, kind="ViTMAEModel"), colours(1).images
    network = transformers.AutoModel.from_pretrained(source, mask_ratio=0.0)
    resized = np.array(image.original(0).resize((16, 16), Image.Resampling.BILINEAR))
    pixels = torch.tensor(resized / 127.5 - 1, dtype=torch.float32).permute(2, 0, 1)
    with torch.no_grad():
        summary = network(pixels[None]).last_hidden_state[:, 0]
    first, second = (backbone.Backbone(source).features(image, "cpu") for _ in range(2))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, summary / summary.norm(), atol=1e-5)


def test_a_model_that_needs_more_than_pixels_is_refused_in_plain_words(tmp_path):
    source = save_tiny_network(tmp_path, kind="Siglip2VisionModel")
    processor = {"image_processor_type": "Siglip2ImageProcessor", "patch_size": 4}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor))
    with pytest.raises(KvisError, match=r"needs more input than an image's pixels.*NaFlex"):
        trained(PretrainedSettings(source), SEEN)


def test_saved_features_are_reused_unless_the_network_has_changed(settings, tmp_path, encoded):
    first, other = trained(settings, SEEN), replace(settings, C=0.01)
    saved, expected = thawed(settings, first, SEEN), trained(other, SEEN).objective
    backbone._kept.clear()  # as in a new process
    encoded.clear()
    assert finished(other.start_after(saved, SEEN, "cpu")).freeze().objective == expected
    assert not backbone._kept
    finished(other.start_after(saved, colours(20), "cpu"))
    assert len(encoded) == 2
    save_tiny_network(tmp_path / "tiny", seed=1)
    finished(other.start_after(saved, SEEN, "cpu"))
    assert len(encoded) == 2 + 18


def test_each_image_goes_through_the_network_once(settings, encoded):
    run = finished(settings.start(SEEN, "cpu"))
    first = run.freeze()
    assert run.carry_on(SEEN, replace(settings, C=0.01))
    assert finished(run).freeze().objective > first.objective
    trained(replace(settings, C=3), colours(20))
    assert len(encoded) == 20
    assert not run.carry_on(SEEN, replace(settings, source="other"))


def test_a_failed_edit_never_passes_the_last_model_off_as_its_own(settings, monkeypatch):
    run, edited = finished(settings.start(SEEN, "cpu")), colours(2, seed=3)
    assert run.carry_on(edited, settings)
    with monkeypatch.context() as patch:
        patch.setattr(backbone, "_summary", out_of_memory)
        with pytest.raises(KvisError, match="out of memory"):
            finished(run)
    assert finished(run).freeze().labels.tolist() == [0, 1]


def test_a_saved_model_knows_its_images_without_the_network(settings):
    trained(settings, colours(4, seed=2))
    model = trained(settings, SEEN)
    expected = model.scores(model.read(NEW.images))
    assert len(model.arrays()["seen/keys"]) == 18 + 9
    shutil.rmtree(settings.source)
    again = thawed(settings, model, SEEN)
    np.testing.assert_array_equal(again.scores(again.read(NEW.images)), expected)
    with pytest.raises(KvisError, match="is no folder"):
        again.read(colours(3, seed=5).images)


def test_a_folder_with_another_network_is_read_anew(settings, tmp_path):
    before = trained(settings, SEEN).read(SEEN.images)
    save_tiny_network(tmp_path / "tiny", seed=1)
    assert not np.allclose(trained(settings, SEEN).read(SEEN.images), before, atol=0.01)


def test_advancing_does_not_wait_for_the_loading(settings, monkeypatch):
    gate, loaded = threading.Event(), backbone._loaded
    monkeypatch.setattr(backbone, "_loaded", lambda source: gate.wait(60) and loaded(source))
    run = settings.start(SEEN, "cpu")
    run.advance(2**62, 0)
    assert (run.ready, run.finished, run.steps) == (False, False, 0)
    gate.set()
    assert finished(run).converged


def test_a_missing_extra_names_the_remedy_and_is_not_remembered(settings, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "transformers", None)
        with pytest.raises(KvisError, match=r"pip install .transformers"):
            trained(settings, SEEN)
    assert finished(settings.start(SEEN, "cpu")).converged


def test_a_name_that_cannot_be_had_names_the_remedy(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(KvisError, match=r"nobody/nothing is no folder.*Check the name and the net"):
        trained(PretrainedSettings("nobody/nothing"), SEEN)


@pytest.mark.parametrize("name", ["config.json", "preprocessor_config.json", "model.safetensors"])
def test_a_damaged_folder_says_what_it_needs(settings, tmp_path, name):
    (tmp_path / "tiny" / name).write_text("damaged")
    with pytest.raises(KvisError, match="holds no model of images"):
        trained(settings, SEEN)


def test_a_models_own_code_is_never_run(settings, tmp_path):
    own = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "tiny/config.json").write_text(json.dumps({"model_type": "own", "auto_map": own}))
    (tmp_path / "tiny/own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(KvisError, match="its own code"):
        trained(settings, SEEN)
    assert not (tmp_path / "ran").exists()


def test_points_and_blank_sources_are_refused():
    with pytest.raises(KvisError, match="takes images"):
        PretrainedSettings().start(preset("moons"))
    with pytest.raises(KvisError, match="source must be the name of a model"):
        PretrainedSettings().with_texts({"source": " "})


def test_without_labels_it_is_the_one_class_svm_on_the_features(settings):
    settings, problem = replace(settings, nu=0.3), replace(SEEN, task="novelty")
    model = thawed(settings, trained(settings, problem), problem)
    oracle = OneClassSVM(nu=0.3).fit(model.read(SEEN.images))
    features = model.read(NEW.images)
    np.testing.assert_allclose(
        model.scores(features)[0], oracle.decision_function(features), 0, 5e-3
    )
    assert (model.task, model.facts()[0].value) == ("novelty", 24)
