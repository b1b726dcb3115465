"""Records and settings as users write them."""

import io

import numpy as np
import tensorflow as tf
from PIL import Image


def feature(value):
    if isinstance(value, bytes):
        value = [value]
    if len(value) > 0 and isinstance(value[0], bytes):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=value))
    if np.issubdtype(np.asarray(value).dtype, np.integer):
        return tf.train.Feature(int64_list=tf.train.Int64List(value=value))
    return tf.train.Feature(float_list=tf.train.FloatList(value=value))


def write_records(path, examples):
    with tf.io.TFRecordWriter(str(path)) as writer:
        for example in examples:
            features = tf.train.Features(feature={key: feature(value) for key, value in example.items()})
            writer.write(tf.train.Example(features=features).SerializeToString())
    return path


def read_records(*paths):
    examples = [tf.train.Example.FromString(record.numpy()) for record in tf.data.TFRecordDataset(list(paths))]
    return [
        {key: list(getattr(value, value.WhichOneof("kind")).value) for key, value in example.features.feature.items()}
        for example in examples
    ]


def picture(height, width, seed=0, kind="JPEG", **options):
    """Coloured patches, some of them black or grey."""
    patches = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    patches[0], patches[1] = 0, 128
    encoded = io.BytesIO()
    Image.fromarray(patches).resize((width, height), Image.Resampling.BICUBIC).save(encoded, kind, **options)
    return encoded.getvalue()


def overrides(settings):
    return "--params_override=" + ",".join(f"{key}={value}".replace(" ", "") for key, value in settings.items())
