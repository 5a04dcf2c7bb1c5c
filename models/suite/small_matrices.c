/* Applies a three by three matrix to each of many vectors. */
void small_matrices(int n, const double m[restrict n][3][3], const double x[restrict n][3], double y[restrict n][3])
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int row = 0; row < 3; row++) {
            double sum = 0;
            for (int column = 0; column < 3; column++)
                sum += m[i][row][column] * x[i][column];
            y[i][row] = sum;
        }
}
