"""A few steps of a small argon crystal with OpenMM, whose OpenCL platform is a plugin."""
import itertools

import openmm

system = openmm.System()
force = openmm.NonbondedForce()
positions = [openmm.Vec3(*place) * 0.4 for place in itertools.product(range(4), repeat=3)]
for _ in positions:
    system.addParticle(39.9)
    force.addParticle(0, 0.34, 0.99)
system.addForce(force)

integrator = openmm.VerletIntegrator(0.002)
context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName("OpenCL"))
context.setPositions(positions)
integrator.step(50)
state = context.getState(getEnergy=True, getPositions=True)
print(context.getPlatform().getName(), state.getPotentialEnergy(), state.getPositions()[0])
