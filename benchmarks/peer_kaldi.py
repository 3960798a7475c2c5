"""Kaldi's MFCCs, in a Python with kalpy: `python peer_kaldi.py CLIPS.npy CEPSTRA.npy` prints seconds."""

import sys
import time
import timeit

import numpy as np
from _kalpy.feat import Mfcc, MfccOptions

options = MfccOptions()
options.frame_opts.samp_freq, options.frame_opts.dither = 8000, 0
options.frame_opts.window_type = "hamming"
options.mel_opts.num_bins, options.num_ceps = 24, 13
options.use_energy, options.cepstral_lifter = False, 0
mfcc, clips = Mfcc(options), np.load(sys.argv[1])

print(min(timeit.repeat(lambda: [mfcc.compute(clip) for clip in clips], timer=time.process_time, number=1)))
np.save(sys.argv[2], [np.array(mfcc.compute(clip).numpy()) for clip in clips])
