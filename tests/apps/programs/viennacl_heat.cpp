// Heat spreading through a plate, by implicit steps that ViennaCL solves with conjugate gradients.
#define VIENNACL_WITH_OPENCL
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/norm_2.hpp>

#include <cstdio>
#include <map>
#include <vector>

namespace plate
{
const unsigned side = 96, cells = side * side;

viennacl::compressed_matrix<float> step_matrix()
{
    std::vector<std::map<unsigned, float>> rows(cells);
    for (unsigned cell = 0; cell < cells; cell++) {
        rows[cell][cell] = 9;
        if (cell % side)
            rows[cell][cell - 1] = rows[cell - 1][cell] = -2;
        if (cell >= side)
            rows[cell][cell - side] = rows[cell - side][cell] = -2;
    }
    viennacl::compressed_matrix<float> matrix(cells, cells);
    viennacl::copy(rows, matrix);
    return matrix;
}

float spread(unsigned steps)
{
    viennacl::compressed_matrix<float> matrix = step_matrix();
    viennacl::vector<float> heat = viennacl::scalar_vector<float>(cells, 1);
    for (unsigned step = 0; step < steps; step++)
        heat = viennacl::linalg::solve(matrix, heat, viennacl::linalg::cg_tag(1e-5, 50));
    return viennacl::linalg::norm_2(heat);
}
} // namespace plate

int main()
{
    std::printf("%.3f\n", plate::spread(10));
}
