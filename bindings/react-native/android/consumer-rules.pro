# Called from C++.
-keep class dev.tenure.App { static <methods>; }

# LiteRT's Java side of the GPU delegate is unused, and names classes of an artifact that is left out.
-dontwarn org.tensorflow.lite.gpu.**
