/* Writes scaled values to the places that a permutation gives. */
void permute(int n, const int *restrict place, const float *restrict x, float y[restrict n])
{
    for (int i = 0; i < n; i++)
        y[place[i]] = 2 * x[i];
}
