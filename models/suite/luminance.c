/* The brightness of pixels whose three colours lie together. */
void luminance(int n, const float *restrict colours, float *restrict grey)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        grey[i] = 0.2126f * colours[3*i] + 0.7152f * colours[3*i + 1] + 0.0722f * colours[3*i + 2];
}
